CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value ANY NOT NULL
) STRICT;

-- Images stay where they are. An id is never used twice.
CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- From the workspace's folder, with "/"; absolute on another drive; a BLOB if not Unicode.
    path ANY NOT NULL UNIQUE,
    -- Both NULL until somebody works on the image.
    sha256 TEXT,
    bytes INTEGER
) STRICT;
