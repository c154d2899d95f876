"""What the servers share at the door: listening, TLS, logins and limits on connections."""
