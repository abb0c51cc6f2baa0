CREATE TABLE IF NOT EXISTS `city_totals` (
  `city` varchar(20) NOT NULL,
  `orders` bigint DEFAULT NULL,
  `amount` bigint DEFAULT NULL,
  PRIMARY KEY (`city`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `city_totals` VALUES ('Lima', '1', '8');
INSERT INTO `city_totals` VALUES ('Oslo', '3', '515');
INSERT INTO `city_totals` VALUES ('Rome', '2', '20');
CREATE TABLE IF NOT EXISTS `customers` (
  `id` int NOT NULL,
  `city` varchar(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `customers` VALUES ('1', 'Oslo');
INSERT INTO `customers` VALUES ('2', 'Rome');
INSERT INTO `customers` VALUES ('3', 'Lima');
CREATE TABLE IF NOT EXISTS `sink_markers` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  `sequence` bigint NOT NULL,
  `after_checkpoint` bigint NOT NULL,
  PRIMARY KEY (`sink`,`subtask`,`epoch`,`sequence`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> city_totals', '0', '1799043238476', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> city_totals', '1', '1799043238474', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> wide_orders', '0', '1799043238475', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> wide_orders', '1', '1799043238469', '1', '0');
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
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> city_totals', '0', '1799043238476');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> city_totals', '1', '1799043238474');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> wide_orders', '0', '1799043238475');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> wide_orders', '1', '1799043238469');
CREATE TABLE IF NOT EXISTS `wide_orders` (
  `id` int NOT NULL,
  `city` varchar(20) DEFAULT NULL,
  `amount` int DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `wide_orders` VALUES ('1', 'Oslo', '1');
INSERT INTO `wide_orders` VALUES ('2', 'Oslo', '2');
INSERT INTO `wide_orders` VALUES ('3', 'Rome', '4');
INSERT INTO `wide_orders` VALUES ('4', 'Lima', '8');
INSERT INTO `wide_orders` VALUES ('5', 'Rome', '16');
INSERT INTO `wide_orders` VALUES ('7', 'Oslo', '512');
