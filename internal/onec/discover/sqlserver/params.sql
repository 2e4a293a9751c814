SELECT FileName, BinaryData FROM dbo.Params WHERE FileName = N'DBNames' ORDER BY PartNo;
