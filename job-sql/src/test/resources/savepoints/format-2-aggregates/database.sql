CREATE TABLE IF NOT EXISTS `product_totals` (
  `product` varchar(20) NOT NULL,
  `avg_units` decimal(12,3) DEFAULT NULL,
  `points` bigint DEFAULT NULL,
  PRIMARY KEY (`product`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `product_totals` VALUES ('cake', '3.000', '14');
INSERT INTO `product_totals` VALUES ('milk', '7.000', '15');
INSERT INTO `product_totals` VALUES ('tea', '3.000', '14');
CREATE TABLE IF NOT EXISTS `shop_totals` (
  `shop` varchar(20) NOT NULL,
  `sales` bigint DEFAULT NULL,
  `avg_quantity` decimal(12,3) DEFAULT NULL,
  `avg_big` decimal(24,3) DEFAULT NULL,
  `avg_rate` decimal(12,3) DEFAULT NULL,
  `avg_revenue` decimal(24,3) DEFAULT NULL,
  `revenue` bigint DEFAULT NULL,
  `sum_big` decimal(30,0) DEFAULT NULL,
  `fees` decimal(12,2) DEFAULT NULL,
  `sum_distinct` bigint DEFAULT NULL,
  `max_doubled` bigint DEFAULT NULL,
  `tenfold` bigint DEFAULT NULL,
  PRIMARY KEY (`shop`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
INSERT INTO `shop_totals` VALUES ('east', '1', '7.000', '1.000', '9.990', '20.000', '21', '1', '79.92', '8', '6', '70');
INSERT INTO `shop_totals` VALUES ('north', '3', '1.667', '6000000000000000001.667', '0.450', '2000000003.667', '6000000014', '18000000000000000005', '3.95', '5', '4000000000', '50');
INSERT INTO `shop_totals` VALUES ('south', '2', '3.500', '-9000000000000000000.000', '2.500', '13.500', '29', '-18000000000000000000', '10.00', '9', '22', '70');
CREATE TABLE IF NOT EXISTS `sink_markers` (
  `sink` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `subtask` int NOT NULL,
  `epoch` bigint NOT NULL,
  `sequence` bigint NOT NULL,
  `after_checkpoint` bigint NOT NULL,
  PRIMARY KEY (`sink`,`subtask`,`epoch`,`sequence`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> product_totals', '0', '1798789135381', '1', '0');
INSERT INTO `sink_markers` VALUES ('sql_savepoint_fixture -> shop_totals', '0', '1798789135380', '1', '0');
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
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> product_totals', '0', '1798789135381');
INSERT INTO `sink_writers` VALUES ('sql_savepoint_fixture -> shop_totals', '0', '1798789135380');
