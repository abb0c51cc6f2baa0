CREATE TABLE IF NOT EXISTS `dead_letters` (
  `writer` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `topic` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `kafka_partition` int NOT NULL,
  `kafka_offset` bigint NOT NULL,
  `message` longblob,
  `reason` varchar(1000) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci NOT NULL,
  `created_at` timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
  `message_key` longblob,
  PRIMARY KEY (`writer`,`topic`,`kafka_partition`,`kafka_offset`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
CREATE TABLE IF NOT EXISTS `minute_log` (
  `minute_start` datetime DEFAULT NULL,
  `shop` varchar(20) DEFAULT NULL,
  `sales` bigint DEFAULT NULL,
  `quantity` bigint DEFAULT NULL,
  `average` decimal(12,3) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `minute_log` VALUES ('2025-01-02 10:00:00', 'north', '2', '5', '2.500');
INSERT INTO `minute_log` VALUES ('2025-01-02 10:00:00', 'south', '1', '2', '2.000');
CREATE TABLE IF NOT EXISTS `per_minute` (
  `minute_start` datetime NOT NULL,
  `shop` varchar(20) NOT NULL,
  `sales` bigint DEFAULT NULL,
  `quantity` bigint DEFAULT NULL,
  `average` decimal(12,3) DEFAULT NULL,
  PRIMARY KEY (`minute_start`,`shop`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `per_minute` VALUES ('2025-01-02 10:00:00', 'north', '2', '5', '2.500');
INSERT INTO `per_minute` VALUES ('2025-01-02 10:00:00', 'south', '1', '2', '2.000');
CREATE TABLE IF NOT EXISTS `sink_markers` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  `sequence` bigint NOT NULL,
  `after_checkpoint` bigint NOT NULL,
  PRIMARY KEY (`sink`,`subtask`,`epoch`,`sequence`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> minute_log', '0', '1798789151038', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> per_minute', '0', '1798789150984', '1', '0');
CREATE TABLE IF NOT EXISTS `sink_staging` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  `sequence` bigint NOT NULL,
  `after_checkpoint` bigint NOT NULL,
  `batch` longblob NOT NULL,
  PRIMARY KEY (`sink`,`subtask`,`epoch`,`sequence`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE IF NOT EXISTS `sink_writers` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  PRIMARY KEY (`sink`,`subtask`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> minute_log', '0', '1798789151038');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> minute_log', '1', '1798789151043');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> per_minute', '0', '1798789150984');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> per_minute', '1', '1798789150986');
