SELECT filename::text, binarydata FROM params WHERE filename = 'DBNames' ORDER BY partno;
