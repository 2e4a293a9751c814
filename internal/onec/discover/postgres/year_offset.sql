SELECT ofset FROM _yearoffset LIMIT 1;
