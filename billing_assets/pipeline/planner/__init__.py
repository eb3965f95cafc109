"""What a build depends on, and which days are stale."""
