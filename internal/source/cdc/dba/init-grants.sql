-- In the infobase's database. 1C's own login has these rights already.
CREATE USER {{name .Login}} FOR LOGIN {{name .Login}};
GRANT VIEW DEFINITION TO {{name .Login}};
GRANT SELECT ON dbo.Params TO {{name .Login}};
GRANT SELECT ON dbo.Config TO {{name .Login}};
IF OBJECT_ID(N'dbo._YearOffset') IS NOT NULL GRANT SELECT ON dbo._YearOffset TO {{name .Login}};
