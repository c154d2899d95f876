"""A Maildir++ tree that Dovecot, mutt and mbsync can share with us."""
