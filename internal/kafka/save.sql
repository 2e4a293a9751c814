INSERT INTO kafka_offsets (consumer_group, topic, partition, next)
SELECT ?, topic, number, next FROM system.one ARRAY JOIN ? AS topic, ? AS number, ? AS next
