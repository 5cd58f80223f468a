SELECT
    p.category,
    count(*) AS orders,
    sum(o.quantity * p.price) AS revenue
FROM warehouse.${var.prefix}_bronze.orders o
JOIN warehouse.${var.prefix}_bronze.products p ON p.sku = o.sku
WHERE o.status = '${params.status}'
GROUP BY p.category
