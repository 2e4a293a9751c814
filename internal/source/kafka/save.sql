INSERT INTO kafka_offsets (consumer_group, topic, partition, topic_id, next)
SELECT ?, topic, number, id, next FROM system.one ARRAY JOIN ? AS topic, ? AS number, ? AS id, ? AS next
