"""What the readers and writers of all label formats share."""
