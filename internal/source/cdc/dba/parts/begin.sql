SET NOCOUNT ON;
SET LOCK_TIMEOUT 5000; -- give way to 1C: after error 1222, run the script again
SET DEADLOCK_PRIORITY LOW;

IF IS_SRVROLEMEMBER(N'sysadmin') <> 1
    THROW 50000, N'Run this script as a member of sysadmin.', 1;
