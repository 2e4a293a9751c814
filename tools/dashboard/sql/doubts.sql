SELECT (SELECT count() FROM doubts FINAL WHERE domain = ${domain:sqlstring} AND NOT cleared)
    + (SELECT count() > 0 FROM lost_parts FINAL WHERE domain = ${domain:sqlstring} AND NOT healed)
    + (SELECT count() > 0 FROM writer_replicas FINAL WHERE domain = ${domain:sqlstring} AND NOT mended) AS reasons
