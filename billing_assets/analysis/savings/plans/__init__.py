"""Plans that no longer fit: Resend's included emails, Railway's minimum and GitHub's seats."""
