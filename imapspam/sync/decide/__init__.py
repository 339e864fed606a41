"""What each event in a mailbox means. Pure: cases go in, and decisions come out."""
