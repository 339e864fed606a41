"""Running passes: signing in, staying connected, and telling the user when filtering has stopped."""
