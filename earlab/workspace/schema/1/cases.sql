-- A case is its log. Exhibits are files in cases/<id>/, named by their SHA-256.
CREATE TABLE cases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- The last entry's hash, which shows when entries are cut off the end.
    head TEXT NOT NULL
) STRICT;

CREATE TABLE case_log (
    case_id INTEGER NOT NULL REFERENCES cases(id),
    number INTEGER NOT NULL,
    time TEXT NOT NULL,
    operator TEXT NOT NULL,
    software TEXT NOT NULL,
    action TEXT NOT NULL,
    details TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (case_id, number)
) STRICT;

CREATE TRIGGER case_log_is_not_edited BEFORE UPDATE ON case_log
BEGIN SELECT RAISE(ABORT, 'the case log is append-only'); END;

CREATE TRIGGER case_log_is_not_cut BEFORE DELETE ON case_log
BEGIN SELECT RAISE(ABORT, 'the case log is append-only'); END;
