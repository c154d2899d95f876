"""What the servers share: listening, TLS, logins and limits on connections."""
