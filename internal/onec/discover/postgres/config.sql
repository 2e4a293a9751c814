SELECT filename::text, binarydata FROM config WHERE filename IN (%s) ORDER BY partno;
