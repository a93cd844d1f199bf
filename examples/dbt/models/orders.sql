-- Each run adds the next hundred orders.
{{ config(materialized='incremental') }}

select range {% if is_incremental() %} + (select count(*) from {{ this }}) {% endif %} as id, 5 as amount
from range(100)
