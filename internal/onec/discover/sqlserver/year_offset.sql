SELECT TOP (1) [Offset] FROM dbo._YearOffset;
