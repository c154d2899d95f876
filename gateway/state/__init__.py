"""All SQL. The query modules take a connection, so that a use case decides what commits together."""
