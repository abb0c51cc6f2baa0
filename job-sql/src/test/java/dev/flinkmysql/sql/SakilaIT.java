package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Oracle's Sakila sample database, with MySQL's own answers as the reference. */
@FlinkMySqlTest
@Tag(Tags.SAKILA)
class SakilaIT {
  /** Each is valid in both dialects, and has an order without ties. */
  private static final List<String> REPORTS =
      List.of(
          """
          SELECT c.name, COUNT(*) AS payments, SUM(p.amount) AS revenue
          FROM payment p JOIN rental r ON p.rental_id = r.rental_id
            JOIN inventory i ON r.inventory_id = i.inventory_id
            JOIN film_category fc ON i.film_id = fc.film_id
            JOIN category c ON fc.category_id = c.category_id
          GROUP BY c.name ORDER BY revenue DESC""",
          """
          SELECT c.customer_id, c.last_name, co.country, SUM(p.amount) AS spent
          FROM customer c JOIN payment p ON c.customer_id = p.customer_id
            JOIN address a ON c.address_id = a.address_id JOIN city ci ON a.city_id = ci.city_id
            JOIN country co ON ci.country_id = co.country_id
          GROUP BY c.customer_id, c.last_name, co.country
          ORDER BY spent DESC, c.customer_id LIMIT 10""",
          """
          SELECT category_id, place, title, rentals FROM (
            SELECT category_id, title, rentals,
              ROW_NUMBER() OVER (PARTITION BY category_id ORDER BY rentals DESC, film_id) AS place
            FROM (
              SELECT fc.category_id, f.film_id, f.title, COUNT(*) AS rentals
              FROM film f JOIN film_category fc ON f.film_id = fc.film_id
                JOIN inventory i ON f.film_id = i.film_id
                JOIN rental r ON i.inventory_id = r.inventory_id
              GROUP BY fc.category_id, f.film_id, f.title) counted) ranked
          WHERE place <= 3 ORDER BY category_id, place""",
          """
          SELECT YEAR(rental_date) AS y, MONTH(rental_date) AS m, staff_id, COUNT(*),
            COUNT(DISTINCT customer_id), COUNT(return_date), MAX(return_date)
          FROM rental GROUP BY YEAR(rental_date), MONTH(rental_date), staff_id
          ORDER BY y, m, staff_id""",
          """
          SELECT f.film_id, f.title, f.rating, f.release_year, f.special_features, f.last_update
          FROM film f LEFT JOIN inventory i ON f.film_id = i.film_id
          WHERE i.inventory_id IS NULL AND f.length > 60 ORDER BY f.film_id""");

  @Test
  void fiveReportsEqualMySqlsOwnAnswers(Flink flink, Database db) {
    Scripts scripts = new Scripts(flink, db.loadSakila().grant("SELECT"));
    for (String report : REPORTS) {
      assertThat(Scripts.rows(scripts.run("USE CATALOG mysql;" + report)))
          .as(report)
          .isNotEmpty()
          .isEqualTo(db.query(report).rows());
    }
  }

  @Test
  void everyTableIsCopiedExactlyThroughTheCatalog(Flink flink, Database db, Database copy) {
    List<String> tables = db.loadSakila().query("SHOW TABLES").column();
    db.grant("SELECT").grant("SELECT, INSERT, UPDATE", copy.name() + ".*");
    StringBuilder script = new StringBuilder("USE CATALOG mysql;");
    for (String table : tables) {
      copy.execute("CREATE TABLE `%s` LIKE %s.`%1$s`".formatted(table, db.name()));
      script.append("INSERT INTO %s.`%s` SELECT * FROM `%2$s`;".formatted(copy.name(), table));
    }

    new Scripts(flink, db).run(script.toString());

    assertThat(tables)
        .hasSize(16)
        .allSatisfy(table -> assertThat(copy.table(table)).hasSameRowsAs(db.table(table)));
  }
}
