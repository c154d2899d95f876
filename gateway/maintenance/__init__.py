"""Work by the calendar or on request: health notices, digests, expiry, reports, the audit and backups."""
