{{ config(materialized='table') }}

select sum(amount)::bigint as total from {{ ref('orders') }}
