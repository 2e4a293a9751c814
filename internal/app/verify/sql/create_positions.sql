CREATE TABLE {{name .Positions}} (position String) ENGINE = MergeTree ORDER BY ()
