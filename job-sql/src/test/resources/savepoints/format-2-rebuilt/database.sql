CREATE TABLE IF NOT EXISTS `old_sales` (
  `id` int NOT NULL,
  `product` varchar(9) DEFAULT NULL,
  `quantity` int DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `old_sales` VALUES ('1', 'tea', '100');
INSERT INTO `old_sales` VALUES ('2', 'cake', '200');
CREATE TABLE IF NOT EXISTS `sink_markers` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  `sequence` bigint NOT NULL,
  `after_checkpoint` bigint NOT NULL,
  PRIMARY KEY (`sink`,`subtask`,`epoch`,`sequence`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> totals', '-1', '1799063506537', '0', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> totals', '-1', '1799063506537', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> totals', '0', '1799063507549', '1', '1');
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
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> totals', '-2', '-867922513');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> totals', '-1', '1799063506537');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> totals', '0', '1799063507549');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> totals', '1', '1799063507545');
CREATE TABLE IF NOT EXISTS `totals` (
  `product` varchar(9) NOT NULL,
  `quantity` bigint DEFAULT NULL,
  PRIMARY KEY (`product`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `totals` VALUES ('cake', '200');
INSERT INTO `totals` VALUES ('jam', '2');
INSERT INTO `totals` VALUES ('tea', '101');
