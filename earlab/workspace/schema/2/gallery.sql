-- As in `Ear`; NULL where no locator judged the ear.
ALTER TABLE gallery ADD COLUMN fit REAL;
ALTER TABLE gallery ADD COLUMN covered REAL;

-- A manifest's other columns, by which a search can be narrowed.
CREATE TABLE gallery_attributes (
    ear_id INTEGER NOT NULL REFERENCES gallery (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (ear_id, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX gallery_by_attribute ON gallery_attributes (name, value);

-- Why the user has to choose the ear; NULL where none was found. `attributes` is a JSON object.
ALTER TABLE gallery_missed ADD COLUMN unclear TEXT;
ALTER TABLE gallery_missed ADD COLUMN attributes TEXT;

-- What a subject was called before a rename or a merge. Labels and case logs may still say so.
CREATE TABLE gallery_former_names (
    subject TEXT NOT NULL,
    former TEXT NOT NULL,
    PRIMARY KEY (subject, former)
) STRICT;

-- The files under index/gallery that are up to date. A segment holds the ears whose ids, shifted
-- right by 15 bits, give its number. Any change to their templates withdraws it.
CREATE TABLE gallery_index (
    segment INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    ears INTEGER NOT NULL,
    checksum INTEGER NOT NULL
) STRICT;
CREATE TRIGGER gallery_template_added AFTER INSERT ON gallery_templates BEGIN
    DELETE FROM gallery_index WHERE segment = new.ear_id >> 15;
END;
CREATE TRIGGER gallery_template_removed AFTER DELETE ON gallery_templates BEGIN
    DELETE FROM gallery_index WHERE segment = old.ear_id >> 15;
END;
