INSERT INTO {{.versions}} ({{.given}}, _version)
SELECT * EXCEPT _keep FROM _rows WHERE _keep
