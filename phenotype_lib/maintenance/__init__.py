"""Looking after a workspace: cleanup, backup and restore."""
