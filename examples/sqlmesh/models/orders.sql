-- A hundred orders for each day.
MODEL (
  name shop.orders,
  kind INCREMENTAL_BY_TIME_RANGE (time_column day),
  start '2024-01-01'
);

SELECT
  (days.day::DATE - DATE '2024-01-01') * 100 + numbers.n AS id,
  5 AS amount,
  days.day::DATE AS day
FROM GENERATE_SERIES(@start_date::DATE, @end_date::DATE, INTERVAL 1 DAY) AS days(day), RANGE(100) AS numbers(n)
