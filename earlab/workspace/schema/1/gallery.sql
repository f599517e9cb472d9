-- An enrolled ear. Rows are small, so that a million can be listed; an id is never used twice.
CREATE TABLE gallery (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    image_id INTEGER REFERENCES images (id) ON DELETE SET NULL,
    -- The photo when it was enrolled: its path, as in `images`, and its content.
    source ANY NOT NULL,
    sha256 TEXT NOT NULL,
    -- All NULL where the whole image is the ear.
    cx REAL,
    cy REAL,
    semi_major REAL,
    semi_minor REAL,
    angle REAL,
    side TEXT,
    confidence REAL,
    -- The model that found the ear; NULL where its ellipse was given.
    locator TEXT,
    time TEXT NOT NULL
) STRICT;
CREATE INDEX gallery_by_subject ON gallery (subject);
CREATE INDEX gallery_by_image ON gallery (image_id);
CREATE INDEX gallery_by_content ON gallery (sha256);

-- An image file: the ear upright, with its ellipse scaled by 1.5 filling it; or the whole image.
CREATE TABLE gallery_pictures (
    ear_id INTEGER PRIMARY KEY REFERENCES gallery (id) ON DELETE CASCADE,
    picture BLOB NOT NULL
) STRICT;

-- A cache, made again when the matcher changes. `vector` is in little-endian int16, 1 as 32767.
CREATE TABLE gallery_templates (
    ear_id INTEGER PRIMARY KEY REFERENCES gallery (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    template BLOB NOT NULL
) STRICT;
-- The shortlist is read from this index alone, without a pass over the templates.
CREATE INDEX gallery_vectors ON gallery_templates (model, ear_id, vector);

-- Images that were to be enrolled, but in which no ear was found.
CREATE TABLE gallery_missed (
    image_id INTEGER NOT NULL REFERENCES images (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    PRIMARY KEY (image_id, subject)
) STRICT;
