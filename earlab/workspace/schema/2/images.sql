-- The file's hash when it was last read, and its size, times and inode then. While those stay the
-- same, it need not be hashed again. `sha256` stays the content that the labels were made on.
ALTER TABLE images ADD COLUMN seen_sha256 TEXT;
ALTER TABLE images ADD COLUMN seen_stamp TEXT;
