-- What people say of an image. `labels` is a JSON list with an object for each ear.
-- Rounds: 'main' is the ground truth, 'second' is the blind annotator's, and 'first' keeps what
-- 'main' held before a difference between the two was settled.
CREATE TABLE annotations (
    round TEXT NOT NULL,
    image_id INTEGER NOT NULL REFERENCES images (id) ON DELETE CASCADE,
    status TEXT NOT NULL,
    labels TEXT NOT NULL,
    PRIMARY KEY (image_id, round)
) STRICT;

-- What a locator says of an image: a JSON list of ears. It is a cache, and never ground truth.
CREATE TABLE suggestions (
    image_id INTEGER PRIMARY KEY REFERENCES images (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    confidence REAL,
    ears TEXT NOT NULL
) STRICT;

-- Each annotator has an undo history in each round.
CREATE TABLE label_steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    round TEXT NOT NULL,
    author TEXT NOT NULL,
    title TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX label_steps_by_author ON label_steps (round, author, undone);

CREATE TABLE label_changes (
    step_id INTEGER NOT NULL REFERENCES label_steps (id) ON DELETE CASCADE,
    round TEXT NOT NULL,
    image_id INTEGER NOT NULL REFERENCES images (id) ON DELETE CASCADE,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    PRIMARY KEY (step_id, image_id, round)
) STRICT;
CREATE INDEX label_changes_by_image ON label_changes (image_id);
