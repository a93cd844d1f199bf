{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}

select id % 2 as id, count(*) as orders from {{ ref('orders') }} group by all
