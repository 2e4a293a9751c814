-- The register has a unique clustered index and no primary key.
CREATE TABLE dbo._InfoRg29771 (
    _Fld29772RRef binary(16) NOT NULL,
    _Fld29773 numeric(14,0) NOT NULL,
    _Fld29774 numeric(15,0) NOT NULL,
    _Fld29775 datetime2(0) NOT NULL,
    _Fld29776 numeric(15,3) NOT NULL,
    _Fld29777 numeric(10,0) NOT NULL,
    _Fld29778 nvarchar(1000) NOT NULL,
    _Fld29779 datetime2(0) NOT NULL,
    _Fld29780 numeric(14,0) NOT NULL,
    _Fld29781 nvarchar(128) NOT NULL,
    _Fld29782 datetime2(0) NOT NULL,
    _Fld29783 binary(1) NOT NULL
);
CREATE UNIQUE CLUSTERED INDEX _InfoRg29771_1 ON dbo._InfoRg29771 (_Fld29772RRef, _Fld29773, _Fld29774, _Fld29775);
CREATE UNIQUE INDEX _InfoRg29771_2 ON dbo._InfoRg29771 (_Fld29773, _Fld29772RRef, _Fld29774, _Fld29775);

CREATE TABLE dbo._Reference105 (
    _IDRRef binary(16) NOT NULL PRIMARY KEY,
    _Version timestamp NOT NULL,
    _Marked binary(1) NOT NULL,
    _PredefinedID binary(16) NOT NULL,
    _Description nvarchar(150) NOT NULL,
    _Fld2001 nvarchar(1000) NOT NULL,
    _Fld2002RRef binary(16) NOT NULL,
    _Fld2003 numeric(15,0) NOT NULL,
    _Fld2004 numeric(15,2) NOT NULL,
    _Fld2005 nvarchar(40) NOT NULL,
    _Fld2006 binary(1) NOT NULL,
    _Fld2007 binary(1) NOT NULL
);

CREATE TABLE dbo._Reference29456 (
    _IDRRef binary(16) NOT NULL PRIMARY KEY,
    _Version timestamp NOT NULL,
    _Marked binary(1) NOT NULL,
    _PredefinedID binary(16) NOT NULL,
    _Code nvarchar(9) NOT NULL,
    _Description nvarchar(100) NOT NULL
);

CREATE TABLE dbo._Reference29456_VT29543 (
    _Reference29456_IDRRef binary(16) NOT NULL,
    _KeyField binary(4) NOT NULL,
    _LineNo29544 numeric(5,0) NOT NULL,
    _Fld29545RRef binary(16) NOT NULL,
    _Fld29546 numeric(5,1) NOT NULL,
    _Fld29547 numeric(5,0) NOT NULL
);
CREATE UNIQUE CLUSTERED INDEX _Reference29456_VT29543_SK ON dbo._Reference29456_VT29543 (_Reference29456_IDRRef, _KeyField);

CREATE TABLE dbo._YearOffset ([Offset] int NOT NULL);
INSERT INTO dbo._YearOffset VALUES (2000);
