SELECT FileName, BinaryData FROM dbo.Config WHERE FileName IN (%s) ORDER BY FileName, PartNo;
