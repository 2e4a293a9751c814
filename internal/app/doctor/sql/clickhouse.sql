SELECT version(), currentUser(), toUInt64(getSetting('readonly'))
