-- +goose NO TRANSACTION
-- +goose Up
-- Each step can be repeated, takes its lock only briefly, and rewrites no table.

-- Postgres stores a repeated key once, so these two leave out the column that gave the order.
-- A payment's events, or a customer's payments, are few enough to sort.
DROP INDEX CONCURRENTLY IF EXISTS events_by_payment;
CREATE INDEX CONCURRENTLY events_by_payment ON events (payment_id);
DROP INDEX CONCURRENTLY IF EXISTS events_payment;

DROP INDEX CONCURRENTLY IF EXISTS payments_by_customer;
CREATE INDEX CONCURRENTLY payments_by_customer ON payments (customer_id, merchant_id) WHERE customer_id <> '';
DROP INDEX CONCURRENTLY IF EXISTS payments_customer;

-- These grow at their end. A page that splits later stays half empty for good, so each leaves room
-- for the rows that arrive out of order. Events never do.
ALTER INDEX payments_pkey SET (fillfactor = 80);
ALTER INDEX operations_approved SET (fillfactor = 80);
ALTER INDEX events_pkey SET (fillfactor = 100);
-- This one's room is for the second entry that an outcome adds for each row.
ALTER INDEX operations_pkey SET (fillfactor = 78);

-- Only a merchant's oldest credit is ever updated, so the outbox needs no room for new versions.
ALTER TABLE points_outbox RESET (fillfactor);
