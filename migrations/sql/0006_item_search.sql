-- English stemming that keeps stop words, so that "a.rs" and a title like "To do" can be found.
CREATE TEXT SEARCH DICTIONARY every_stem (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION every_word (COPY = english);
ALTER TEXT SEARCH CONFIGURATION every_word ALTER MAPPING REPLACE english_stem WITH every_stem;

-- Postgres would read "src/api/user.rs" as one word, and skip "<Button>" as markup.
CREATE FUNCTION spaced(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN translate(words, '/\.:-<>@&', '         ');

-- Stored as a word of each item, so that the index itself narrows a search to one project.
CREATE FUNCTION project_word(project uuid) RETURNS text LANGUAGE sql IMMUTABLE
RETURN '@' || project::text;

-- left() keeps the vector under its 1 MB limit.
CREATE FUNCTION item_words(project uuid, title text, tags text[], touchpoints text[], description text)
RETURNS tsvector LANGUAGE sql STABLE
RETURN setweight(to_tsvector('every_word', spaced(title)), 'A')
    || setweight(to_tsvector('every_word', spaced(array_to_string(tags, ' '))), 'B')
    || to_tsvector('every_word', spaced(left(array_to_string(touchpoints, ' '), 100000) || ' ' || description))
    || array_to_tsvector(ARRAY[project_word(project)]);

CREATE TABLE item_texts (
    org_id uuid NOT NULL,
    project_id uuid NOT NULL,
    number integer NOT NULL,
    description text NOT NULL,
    words tsvector NOT NULL,
    PRIMARY KEY (org_id, project_id, number),
    FOREIGN KEY (org_id, project_id, number) REFERENCES items ON DELETE CASCADE
);
CREATE INDEX item_texts_words ON item_texts USING gin (words) WITH (gin_pending_list_limit = 1024);

-- The items that have all the words, and each path with its parts in order. Stop words count only when there is
-- nothing else. It runs as the definer because row-level security keeps the planner from using a GIN index.
CREATE FUNCTION matching_items(project uuid, plain text, paths text[]) RETURNS TABLE (number integer, rank real)
LANGUAGE plpgsql STABLE SET enable_bitmapscan = on SET enable_indexscan = off SET client_min_messages = warning AS $$
DECLARE
    wanted tsquery := plainto_tsquery('english', spaced(plain));
    in_order tsquery := '';
    org CONSTANT uuid := current_org();
    path text;
BEGIN
    FOREACH path IN ARRAY paths LOOP
        wanted := wanted && plainto_tsquery('every_word', spaced(path));
        in_order := in_order && phraseto_tsquery('every_word', spaced(path));
    END LOOP;
    IF numnode(wanted) = 0 THEN
        wanted := plainto_tsquery('every_word', spaced(plain));
    END IF;
    IF numnode(wanted) > 0 THEN
        RETURN QUERY SELECT found.number, ts_rank(found.words, wanted) FROM (
            SELECT * FROM item_texts WHERE words @@ (wanted && quote_literal(project_word(project))::tsquery) OFFSET 0
        ) found
        WHERE found.org_id = org AND found.project_id = project AND CASE
            WHEN numnode(in_order) = 0 OR found.words @@ in_order THEN true
            -- A word keeps only its first 255 positions, so in a long list the touchpoints themselves are read.
            WHEN length(found.words) > 255 THEN EXISTS (
                SELECT FROM items item, unnest(item.touchpoints) touchpoint
                WHERE (item.org_id, item.project_id, item.number) = (org, project, found.number)
                    AND to_tsvector('every_word', spaced(touchpoint)) @@ in_order
            )
        END;
    END IF;
END $$;
CALL run_as_definer('matching_items');

-- Short keys that lead to items with a similar title or nearby areas. The rules that make them are in Rust.
-- Rows are removed by key, so there is no index by number, and therefore no foreign key to items.
CREATE TABLE item_keys (
    org_id uuid NOT NULL,
    project_id uuid NOT NULL,
    -- Being built, in review or closed. Closed items soon outnumber the ones that a lookup wants.
    stage smallint NOT NULL,
    key text COLLATE "C" NOT NULL,
    number integer NOT NULL,
    PRIMARY KEY (org_id, project_id, stage, key, number)
);

CREATE FUNCTION delete_item_keys() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM graphban.item_keys WHERE org_id = OLD.org_id AND project_id = OLD.id;
    RETURN NULL;
END $$;
CALL run_as_definer('delete_item_keys');
CREATE TRIGGER delete_item_keys AFTER DELETE ON projects FOR EACH ROW EXECUTE FUNCTION delete_item_keys();

-- Up to `most` items in those stages that have one of the exact keys, or a key with one of the prefixes.
-- It loops because one item may have hundreds of those keys, and DISTINCT would read every hit before its LIMIT.
CREATE FUNCTION keyed_items(project uuid, stages smallint[], exact text[], prefixes text[], most integer)
RETURNS SETOF integer LANGUAGE plpgsql STABLE AS $$
DECLARE
    item integer;
    seen integer[] := '{}';
BEGIN
    FOR item IN
        SELECT hit.number FROM unnest(exact) wanted, LATERAL (
            SELECT number FROM item_keys WHERE project_id = project AND stage = ANY (stages) AND key = wanted OFFSET 0
        ) hit
        UNION ALL
        SELECT hit.number FROM unnest(prefixes) wanted, LATERAL (
            SELECT number FROM item_keys
            WHERE project_id = project AND stage = ANY (stages) AND key >= wanted AND key < wanted || U&'\+10FFFF'
            OFFSET 0
        ) hit
    LOOP
        CONTINUE WHEN item = ANY (seen);
        seen := seen || item;
        RETURN NEXT item;
        EXIT WHEN cardinality(seen) >= most;
    END LOOP;
END $$;

CALL protect_table('item_texts');
CALL protect_table('item_keys');
