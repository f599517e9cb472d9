-- A cache of each photo's coarse structure, by its content, for finding near-duplicates.
CREATE TABLE image_signatures (
    sha256 TEXT PRIMARY KEY,
    signature BLOB NOT NULL
) STRICT;
