SELECT domain FROM domains WHERE NOT retired ORDER BY domain
