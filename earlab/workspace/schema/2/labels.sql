-- A cache of each photo's coarse structure, by its content, for finding near-duplicates.
CREATE TABLE image_signatures (
    sha256 TEXT PRIMARY KEY,
    signature BLOB NOT NULL
) STRICT;

-- When a person was erased from an image. Work that was handed out earlier is not merged back.
CREATE TABLE label_erasures (
    image_id INTEGER PRIMARY KEY REFERENCES images (id) ON DELETE CASCADE,
    time TEXT NOT NULL
) STRICT;

-- The returns that have been merged, so that an older one never replaces a newer one.
CREATE TABLE batch_returns (
    batch TEXT NOT NULL,
    annotator TEXT NOT NULL,
    time TEXT NOT NULL,
    step_id INTEGER NOT NULL REFERENCES label_steps (id) ON DELETE CASCADE
) STRICT;
CREATE INDEX batch_returns_by_step ON batch_returns (step_id);

-- The expected Dice overlap of an image's least sure suggestion.
ALTER TABLE suggestions ADD COLUMN fit REAL;
