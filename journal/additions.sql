-- What a file of format 1 may lack. It is added whenever one is opened for writing.

CREATE TABLE IF NOT EXISTS parts (
  whole TEXT NOT NULL,        -- a long submission, what a campaign has learned, or a table that is being entered
  remaining INTEGER NOT NULL, -- how many parts follow
  data BLOB NOT NULL,
  PRIMARY KEY (whole, remaining)
);

DELETE FROM parts WHERE whole NOT IN (SELECT whole FROM parts WHERE remaining = 0);

CREATE INDEX IF NOT EXISTS uploads ON events (json_extract(data, '$.upload.digest'), campaign) WHERE kind = 'upload';
