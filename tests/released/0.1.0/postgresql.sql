--
-- PostgreSQL database dump
--

\restrict p8oLUhKFzxcu0Sx76XtxYbu4CTvtdvZ6iaqheV9VMfKsxZyFlNECuQppRo9EnGZ

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: area_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.area_results (
    job_id integer NOT NULL,
    level text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    gvi double precision,
    gvi_low double precision,
    gvi_high double precision,
    gvi_cells double precision,
    sky double precision,
    building double precision,
    gvi_street double precision,
    gvi_panorama double precision,
    gvi_flat double precision,
    view_distance double precision,
    visible_volume double precision,
    street_width double precision,
    enclosure double precision,
    near_gvi double precision,
    preference double precision,
    captures integer,
    views integer,
    blocks integer,
    points integer,
    coverage double precision,
    panorama_share double precision,
    first_taken text,
    last_taken text,
    months text,
    sufficient boolean NOT NULL
);


--
-- Name: buffer_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.buffer_results (
    job_id integer NOT NULL,
    home integer NOT NULL,
    radius_m double precision NOT NULL,
    gvi double precision,
    gvi_low double precision,
    gvi_high double precision,
    captures integer,
    coverage double precision
);


--
-- Name: homes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.homes (
    job_id integer NOT NULL,
    "position" integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    latitude double precision NOT NULL,
    longitude double precision NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    runner text NOT NULL,
    settings json NOT NULL,
    input_hashes json NOT NULL,
    notes json NOT NULL,
    method integer NOT NULL,
    model_hash text NOT NULL,
    depth_hash text,
    preference_hash text,
    model_files json NOT NULL,
    max_images bigint,
    billed bigint DEFAULT '0'::bigint NOT NULL,
    revision bigint DEFAULT '0'::bigint NOT NULL,
    pace double precision NOT NULL,
    paced_at double precision NOT NULL,
    started_at double precision NOT NULL,
    created_at double precision NOT NULL
);


--
-- Name: buffer_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.buffer_gvi AS
 SELECT j.name AS job,
    h."position",
    h.key AS point,
    b.radius_m,
    b.gvi,
    b.gvi_low,
    b.gvi_high,
    b.captures,
    b.coverage
   FROM ((public.jobs j
     JOIN public.homes h ON ((h.job_id = j.id)))
     JOIN public.buffer_results b ON (((b.job_id = j.id) AND (b.home = h."position"))));


--
-- Name: captures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.captures (
    id bigint NOT NULL,
    job_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    listing bigint,
    latitude double precision,
    longitude double precision,
    taken text,
    author text,
    licence text,
    panorama boolean,
    state text NOT NULL,
    reason text,
    verdict text,
    verdict_reason text,
    replaced boolean,
    gvi double precision,
    gvi_cells double precision,
    sky double precision,
    building double precision,
    views integer,
    fingerprint bigint,
    signature bytea,
    view_distance double precision,
    visible_volume double precision,
    street_width double precision,
    enclosure double precision,
    near_gvi double precision,
    preference double precision,
    depth_map text,
    depth_state text,
    depth_reason text,
    preference_state text,
    preference_reason text
);


--
-- Name: capture_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.capture_gvi AS
 SELECT j.name AS job,
    c.key AS capture,
    c.latitude,
    c.longitude,
    COALESCE(c.verdict, c.state) AS status,
    COALESCE(c.verdict_reason, c.reason) AS reason,
        CASE
            WHEN (c.verdict IS NULL) THEN c.gvi
            ELSE NULL::double precision
        END AS gvi,
        CASE
            WHEN (c.verdict IS NULL) THEN c.gvi_cells
            ELSE NULL::double precision
        END AS gvi_cells,
        CASE
            WHEN (c.verdict IS NULL) THEN c.sky
            ELSE NULL::double precision
        END AS sky,
        CASE
            WHEN (c.verdict IS NULL) THEN c.building
            ELSE NULL::double precision
        END AS building,
    c.views,
    c.panorama,
    c.taken,
    c.author,
    c.licence,
        CASE
            WHEN (c.verdict IS NULL) THEN c.view_distance
            ELSE NULL::double precision
        END AS view_distance,
        CASE
            WHEN (c.verdict IS NULL) THEN c.visible_volume
            ELSE NULL::double precision
        END AS visible_volume,
        CASE
            WHEN (c.verdict IS NULL) THEN c.street_width
            ELSE NULL::double precision
        END AS street_width,
        CASE
            WHEN (c.verdict IS NULL) THEN c.enclosure
            ELSE NULL::double precision
        END AS enclosure,
        CASE
            WHEN (c.verdict IS NULL) THEN c.near_gvi
            ELSE NULL::double precision
        END AS near_gvi,
        CASE
            WHEN (c.verdict IS NULL) THEN c.preference
            ELSE NULL::double precision
        END AS preference,
    c.depth_map,
    c.depth_reason,
    c.preference_reason
   FROM (public.jobs j
     JOIN public.captures c ON ((c.job_id = j.id)));


--
-- Name: captures_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.captures_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: captures_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.captures_id_seq OWNED BY public.captures.id;


--
-- Name: claims; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.claims (
    token bigint NOT NULL,
    job_id integer NOT NULL,
    stage text NOT NULL COLLATE pg_catalog."C",
    expires_at double precision NOT NULL
);


--
-- Name: districts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.districts (
    job_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    group_key text COLLATE pg_catalog."C",
    weight double precision,
    geometry bytea NOT NULL,
    generated boolean NOT NULL
);


--
-- Name: district_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.district_gvi AS
 SELECT j.name AS job,
    d.key AS district,
    d.name,
    d.group_key AS "group",
    a.gvi,
    a.gvi_low,
    a.gvi_high,
    a.sky,
    a.building,
    a.captures,
    a.views,
    a.sufficient,
    a.gvi_cells,
    a.gvi_street,
    a.gvi_panorama,
    a.gvi_flat,
    a.blocks,
    a.points,
    a.coverage,
    a.panorama_share,
    a.first_taken,
    a.last_taken,
    a.months,
    a.view_distance,
    a.visible_volume,
    a.street_width,
    a.enclosure,
    a.near_gvi,
    a.preference,
    (j.state = 'done'::text) AS final
   FROM ((public.jobs j
     JOIN public.districts d ON ((d.job_id = j.id)))
     JOIN public.area_results a ON (((a.job_id = j.id) AND (a.level = 'district'::text) AND (a.key = d.key))));


--
-- Name: downloads; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.downloads (
    provider text NOT NULL COLLATE pg_catalog."C",
    locator text NOT NULL COLLATE pg_catalog."C",
    sha256 text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: greenview_schema; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.greenview_schema (
    version_num character varying(32) NOT NULL
);


--
-- Name: group_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.group_gvi AS
 SELECT j.name AS job,
    a.level,
    a.key AS "group",
    a.gvi,
    a.gvi_low,
    a.gvi_high,
    a.sky,
    a.building,
    a.captures,
    a.views,
    a.sufficient,
    a.gvi_cells,
    a.gvi_street,
    a.gvi_panorama,
    a.gvi_flat,
    a.blocks,
    a.points,
    a.coverage,
    a.panorama_share,
    a.first_taken,
    a.last_taken,
    a.months,
    a.view_distance,
    a.visible_volume,
    a.street_width,
    a.enclosure,
    a.near_gvi,
    a.preference,
    (j.state = 'done'::text) AS final
   FROM (public.jobs j
     JOIN public.area_results a ON (((a.job_id = j.id) AND (a.level = ANY (ARRAY['group'::text, 'city'::text])))));


--
-- Name: holds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.holds (
    job_id integer NOT NULL,
    stage text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    until double precision,
    strikes bigint DEFAULT '0'::bigint NOT NULL
);


--
-- Name: home_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.home_results (
    job_id integer NOT NULL,
    "position" integer NOT NULL,
    state text NOT NULL,
    reason text,
    capture_key text COLLATE pg_catalog."C",
    distance_m double precision
);


--
-- Name: images; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.images (
    capture_id bigint NOT NULL,
    "position" integer NOT NULL,
    locator text NOT NULL,
    stamp text,
    projection text,
    heading_deg double precision,
    fov_deg double precision,
    crop text,
    sha256 text COLLATE pg_catalog."C",
    result text COLLATE pg_catalog."C",
    repeated boolean NOT NULL
);


--
-- Name: views; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.views (
    result text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    runtime text NOT NULL,
    heading_deg double precision,
    gvi double precision,
    gvi_cells double precision,
    sky double precision,
    building double precision,
    brightness double precision,
    sharpness double precision,
    flaw text,
    signature bytea NOT NULL
);


--
-- Name: image_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.image_gvi AS
 SELECT j.name AS job,
    c.key AS capture,
    i.locator AS image,
    v."position" AS view,
        CASE
            WHEN (i.projection = 'panorama'::text) THEN v.heading_deg
            ELSE i.heading_deg
        END AS heading,
    c.latitude,
    c.longitude,
        CASE
            WHEN i.repeated THEN 'duplicate'::text
            ELSE COALESCE(c.verdict, c.state)
        END AS status,
        CASE
            WHEN i.repeated THEN 'the same bytes as another image of its capture'::text
            ELSE COALESCE(c.verdict_reason, c.reason)
        END AS reason,
        CASE
            WHEN ((c.state = 'scored'::text) AND (c.verdict IS NULL)) THEN v.gvi
            ELSE NULL::double precision
        END AS gvi,
        CASE
            WHEN ((c.state = 'scored'::text) AND (c.verdict IS NULL)) THEN v.gvi_cells
            ELSE NULL::double precision
        END AS gvi_cells,
        CASE
            WHEN ((c.state = 'scored'::text) AND (c.verdict IS NULL)) THEN v.sky
            ELSE NULL::double precision
        END AS sky,
        CASE
            WHEN ((c.state = 'scored'::text) AND (c.verdict IS NULL)) THEN v.building
            ELSE NULL::double precision
        END AS building,
    i.projection,
    c.taken,
    c.author,
    c.licence,
    i.sha256,
    j.model_hash AS model,
    v.runtime,
    v.brightness,
    v.sharpness
   FROM (((public.jobs j
     JOIN public.captures c ON ((c.job_id = j.id)))
     JOIN public.images i ON ((i.capture_id = c.id)))
     LEFT JOIN public.views v ON (((v.result = i.result) AND (NOT i.repeated))));


--
-- Name: jobs_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.jobs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: jobs_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.jobs_id_seq OWNED BY public.jobs.id;


--
-- Name: measurements; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.measurements (
    result text NOT NULL COLLATE pg_catalog."C",
    columns text NOT NULL
);


--
-- Name: points; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.points (
    job_id integer NOT NULL,
    "position" integer NOT NULL,
    key text COLLATE pg_catalog."C",
    latitude double precision NOT NULL,
    longitude double precision NOT NULL,
    state text,
    reason text,
    capture_key text COLLATE pg_catalog."C",
    distance_m double precision
);


--
-- Name: unplaced_points; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.unplaced_points (
    job_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: point_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.point_gvi AS
 SELECT j.name AS job,
    p."position",
    COALESCE(p.key, (p."position")::text) AS point,
    p.latitude,
    p.longitude,
    COALESCE(p.state,
        CASE
            WHEN (NOT c.replaced) THEN c.verdict
            ELSE NULL::text
        END, c.state) AS status,
    COALESCE(p.reason,
        CASE
            WHEN (NOT c.replaced) THEN c.verdict_reason
            ELSE NULL::text
        END, c.reason) AS reason,
    p.capture_key AS capture,
    p.distance_m,
    c.taken,
        CASE
            WHEN (c.replaced IS NOT FALSE) THEN c.gvi
            ELSE NULL::double precision
        END AS gvi,
        CASE
            WHEN (c.replaced IS NOT FALSE) THEN c.sky
            ELSE NULL::double precision
        END AS sky,
        CASE
            WHEN (c.replaced IS NOT FALSE) THEN c.building
            ELSE NULL::double precision
        END AS building
   FROM ((( SELECT points.job_id,
            points."position",
            points.key,
            points.latitude,
            points.longitude,
            points.state,
            points.reason,
            points.capture_key,
            points.distance_m
           FROM public.points
          WHERE (NOT (EXISTS ( SELECT 1
                   FROM public.homes
                  WHERE (homes.job_id = points.job_id))))
        UNION ALL
         SELECT h.job_id,
            h."position",
            h.key,
            h.latitude,
            h.longitude,
            COALESCE(r.state, 'pending'::text) AS "coalesce",
            r.reason,
            r.capture_key,
            r.distance_m
           FROM (public.homes h
             LEFT JOIN public.home_results r ON (((r.job_id = h.job_id) AND (r."position" = h."position"))))
        UNION ALL
         SELECT unplaced_points.job_id,
            NULL::integer,
            unplaced_points.key,
            NULL::double precision,
            NULL::double precision,
            'no position'::text,
            'its row has no coordinates'::text,
            NULL::text,
            NULL::double precision
           FROM public.unplaced_points) p
     JOIN public.jobs j ON ((j.id = p.job_id)))
     LEFT JOIN public.captures c ON (((c.job_id = p.job_id) AND (c.key = p.capture_key))));


--
-- Name: processes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.processes (
    name text NOT NULL COLLATE pg_catalog."C",
    serves json NOT NULL,
    slots integer NOT NULL,
    trouble text,
    seen_at double precision NOT NULL
);


--
-- Name: rate_limits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.rate_limits (
    provider text NOT NULL COLLATE pg_catalog."C",
    next_at double precision NOT NULL
);


--
-- Name: street_results; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.street_results (
    job_id integer NOT NULL,
    "position" integer NOT NULL,
    gvi double precision,
    captures integer,
    length_m double precision
);


--
-- Name: streets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.streets (
    job_id integer NOT NULL,
    "position" integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    name text,
    geometry bytea NOT NULL
);


--
-- Name: street_gvi; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.street_gvi AS
 SELECT j.name AS job,
    s."position",
    s.key AS street,
    s.name,
    r.gvi,
    r.captures,
    r.length_m
   FROM ((public.jobs j
     JOIN public.streets s ON ((s.job_id = j.id)))
     JOIN public.street_results r ON (((r.job_id = j.id) AND (r."position" = s."position"))));


--
-- Name: summaries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.summaries (
    job_id integer NOT NULL,
    revision bigint DEFAULT '0'::bigint NOT NULL
);


--
-- Name: work; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.work (
    job_id integer NOT NULL,
    stage text NOT NULL COLLATE pg_catalog."C",
    subject bigint NOT NULL,
    token bigint,
    tries bigint DEFAULT '0'::bigint NOT NULL,
    waits bigint DEFAULT '0'::bigint NOT NULL,
    not_before double precision DEFAULT '0'::double precision NOT NULL,
    sent_at double precision DEFAULT '0'::double precision NOT NULL,
    error text
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: captures id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.captures ALTER COLUMN id SET DEFAULT nextval('public.captures_id_seq'::regclass);


--
-- Name: jobs id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs ALTER COLUMN id SET DEFAULT nextval('public.jobs_id_seq'::regclass);


--
-- Data for Name: area_results; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.area_results VALUES
	(1, 'district', '01', 7.483258928571429, 1.0055890702438361, 13.960928786899022, 6.991071428571429, 13.213169642857142, 35.592075892857146, 7.520341881878718, 10.36328125, 6.33125, 19.288978576660156, 198672.99171686702, 22.58751678466797, 82.08328485488892, 5.647579434194735, 1.5969149472713187, 7, 13, 6, 0, 1, 0.2857142857142857, '2024-05-10', '2024-08-13', '[0, 0, 0, 0, 2, 2, 2, 1, 0, 0, 0, 0]', true),
	(1, 'district', '02', 10.53125, NULL, NULL, 10.375, 21.9375, 23.19140625, 10.494732925279935, NULL, 10.53125, NULL, NULL, NULL, NULL, 5.976437591016293, 2.0675577001936123, 2, 3, 2, 0, 1, 0, '2024-06-01', '2024-06-01', '[0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]', false),
	(1, 'district', '03', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]', false),
	(1, 'group', 'Harbour', 7.932962529274006, 0.9613735373762866, 14.904551521171726, 7.490339578454332, 14.500365925058547, 33.762468896370024, 7.959186462052667, 10.36328125, 6.950922131147541, 19.288978576660156, 198672.99171686702, 22.58751678466797, 82.08328485488892, 5.696099490119227, 1.6663540419647718, 9, 16, 5, 0, 1, 0.2222222222222222, '2024-05-10', '2024-08-13', '[0, 0, 0, 0, 2, 3, 2, 1, 0, 0, 0, 0]', true),
	(1, 'group', 'Hills', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, NULL, NULL, NULL, '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]', false),
	(1, 'city', 'all', 7.932962529274006, 0.9613735373762866, 14.904551521171726, 7.490339578454332, 14.500365925058547, 33.762468896370024, 7.959186462052667, 10.36328125, 6.950922131147541, 19.288978576660156, 198672.99171686702, 22.58751678466797, 82.08328485488892, 5.696099490119227, 1.6663540419647718, 9, 16, 5, 0, 0.7499998465563327, 0.2222222222222222, '2024-05-10', '2024-08-13', '[0, 0, 0, 0, 2, 3, 2, 1, 0, 0, 0, 0]', true),
	(2, 'district', '873592d80ffffff', 5.2548828125, 0, 10.612837640264672, 5.1015625, 13.4169921875, 37.30517578125, NULL, 5.2548828125, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 8, 32, 7, 0, 0.01199400299850075, 1, '2025-05-24', '2025-08-24', '[0, 0, 0, 0, 3, 2, 2, 1, 0, 0, 0, 0]', true),
	(2, 'district', '873592d81ffffff', 2.146484375, 0, 9.296349976039636, 2.0833333333333335, 13.475911458333334, 41.095703125, NULL, 2.146484375, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 6, 24, 5, 0, 0.008487269096355467, 1, '2025-05-21', '2025-08-24', '[0, 0, 0, 0, 2, 2, 0, 2, 0, 0, 0, 0]', true),
	(2, 'city', 'all', 3.9227120535714284, 0, 9.291175900563232, 3.8080357142857144, 13.442243303571429, 38.9296875, NULL, 3.9227120535714284, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 14, 56, 7, 0, 0.010240419926623617, 1, '2025-05-21', '2025-08-24', '[0, 0, 0, 0, 5, 4, 2, 3, 0, 0, 0, 0]', true),
	(3, 'district', '01', 17.655133928571427, 0, 39.50311096135924, 17.133928571428573, 32.89453125, 8.146763392857142, 17.63835391989283, 42.7578125, 13.471354166666666, NULL, NULL, NULL, NULL, NULL, NULL, 7, 10, 6, 10, 1, 0.14285714285714285, '2024-06-15', '2024-08-15', '[0, 0, 0, 0, 0, 3, 2, 2, 0, 0, 0, 0]', true),
	(3, 'district', '02', 12.15625, NULL, NULL, 11.25, 30.796875, 15.125, 12.156250000000004, NULL, 12.15625, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1, 1, 3, 0.6666666666666666, 0, '2024-07-15', '2024-07-15', '[0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]', false),
	(3, 'district', '03', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 5, 0, NULL, NULL, NULL, '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]', false),
	(3, 'group', 'Harbour', 16.9677734375, 0, 34.20904219261088, 16.3984375, 32.63232421875, 9.01904296875, 16.424653715829788, 42.7578125, 13.283482142857142, NULL, NULL, NULL, NULL, NULL, NULL, 8, 11, 7, 13, 0.9230769230769231, 0.125, '2024-06-15', '2024-08-15', '[0, 0, 0, 0, 0, 3, 3, 2, 0, 0, 0, 0]', true),
	(3, 'group', 'Hills', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 5, 0, NULL, NULL, NULL, '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]', false),
	(3, 'city', 'all', 16.9677734375, 0, 34.20904219261088, 16.3984375, 32.63232421875, 9.01904296875, 16.424653715829788, 42.7578125, 13.283482142857142, NULL, NULL, NULL, NULL, NULL, NULL, 8, 11, 7, 18, 0.6666666666666666, 0.125, '2024-06-15', '2024-08-15', '[0, 0, 0, 0, 0, 3, 3, 2, 0, 0, 0, 0]', true);


--
-- Data for Name: buffer_results; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.buffer_results VALUES
	(2, 0, 100, 1.5638020833333333, NULL, NULL, 3, 0.5517241379310345),
	(2, 0, 500, 3.2611177884615383, 0, 9.163234856493133, 13, 0.12658227848101267),
	(2, 1, 100, 8.521484375, NULL, NULL, 2, 0.4051724137931034),
	(2, 1, 500, 4.20546875, 0, 11.726739181395178, 10, 0.10223642172523961),
	(2, 2, 100, 0.015625, NULL, NULL, 1, 0.3391304347826087),
	(2, 2, 500, 3.9227120535714284, 0, 9.291175900563232, 14, 0.13694267515923567),
	(2, 3, 100, 0, NULL, NULL, 1, 0.4017857142857143),
	(2, 3, 500, 3.9227120535714284, 0, 9.291175900563232, 14, 0.13782051282051283),
	(2, 4, 100, NULL, NULL, NULL, 0, 0),
	(2, 4, 500, NULL, NULL, NULL, 0, 0);


--
-- Data for Name: captures; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.captures VALUES
	(5, 1, 'flat-1', -3560716010801283115, 38.0008, -40, '2024-07-12', 'Émile', 'CC0', false, 'scored', NULL, 'duplicate', 'the same bytes as copy', true, 3.359375, 2.25, 17.546875, 38.5625, 1, -7993191733852072432, '\xf61aa65b34633ce23ce310c718e7afe0c634e375e368f5685568417160f556e2', NULL, NULL, NULL, NULL, 1.9969718530774117, 1, '599c937b5931312ef33005f6656ba159399ebc6720031174bb668f359bb04338', 'scored', NULL, 'scored', NULL),
	(10, 1, 'outside', 8655192464076477724, 38.024, -40, '2024-06-13', 'Émile', 'CC0', false, 'scored', NULL, 'outside', 'the capture lies in no district', false, 0, 0, 38.078125, 13.296875, 1, -8684715925981415274, '\x00af4df84be83241b515c9b745de5a4b305535f49e96ca2d6b25379380abf065', NULL, NULL, NULL, NULL, 0, 1.2864400591741485, '8dfea1df8ec829521330042e5bcffdc7ee99f262d4e75ea635f6bba2ffd0339d', 'scored', NULL, 'scored', NULL),
	(2, 1, 'copy', 7423505045217637314, 38.0008, -40, '2024-07-10', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 3.359375, 2.25, 17.546875, 38.5625, 1, -7993191733852072432, '\xf61aa65b34633ce23ce310c718e7afe0c634e375e368f5685568417160f556e2', NULL, NULL, NULL, NULL, 1.9969718530774117, 1, '599c937b5931312ef33005f6656ba159399ebc6720031174bb668f359bb04338', 'scored', NULL, 'scored', NULL),
	(3, 1, 'corner 角', 4143906943924483306, 38.0056, -40, '2024-06', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 13.78125, 13.5, 9.78125, 32.2578125, 2, -5995099449976484305, '\x88f800037b0ecdec2011a5365ff6780bc0e437f93cf4b0f8c3f15e0e9c0de0d13d57ac48ce085637973fe78c62ccf943d3e2a3a724a968d36942c16a5ef12e52', NULL, NULL, NULL, NULL, 6.963735818862915, 2.532475573580389, 'edcaed465b65f2d6459c567ffda96f57be31ef56e0ff726bd1a0151b5886ae68', 'scored', NULL, 'scored', NULL),
	(15, 2, 'market-quarter-1.jpg', -4837135469794030848, 37.997826333333336, -40.00045166666666, '2025-07-23', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 18.62109375, 18.5, 5.75, 33.171875, 4, 5706724793500896559, '\x35c62ce6e125c109790d396f62e6065b7d597f79a3f603ae400fe803d081e0863f37494d00dcc63cdf00e6c3d7fc97beb6cfbecd933063f347839400ea786bea3a490e7d4c24cc20957db55f070a2f02eb55e29fa0aa148a5aaaeb86e542618a5aa7d4a2f785ea797d7ad5a2963db035c5534158405b81e387a834ada1e387e8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(6, 1, 'flat-2', -1850013204322960431, 38.0016, -40, '2024-08-13', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 11.109375, 10.75, 18.125, 24.671875, 1, -5917431483399138153, '\x327104a0eeb8e23e723eda0e9c4e9548a54a65264d461d50b259425dd29595d1', NULL, NULL, NULL, NULL, 8.100995421409607, 1.5336613108567443, '11288e9151d3a8a017f7069dc296fb509d0403ef81c1d81e2d248944cff26829', 'scored', NULL, 'scored', NULL),
	(7, 1, 'flat-4', -8540600369750088606, 38.0032, -40, '2024-05-14', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 0, 0, 9.8125, 47.40625, 1, -1691829551965661909, '\x1a2a06ede6ddc4db1813fb02c7ce03fe7fbdf6aa056e2572e0db485f1e9f3414', NULL, NULL, NULL, NULL, 0, 1.44366642419226, '7002613b19c03b029dbb74dd5c63271ad67f03a85b598e3f2f6beb259798037e', 'scored', NULL, 'scored', NULL),
	(8, 1, 'flat-5', -3383139991476340032, 38.004, -40, '2024-06-15', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 5.265625, 4.75, 16.390625, 32.53125, 1, -9007041400986332740, '\x924be04af01878197c054e04cf06fb83f9e61f721f37a32661c429648931c932', NULL, NULL, NULL, NULL, 2.391870692372322, 1.045727897517478, '9ff14ff2e9d10abb25097f86ffc388622f5122858944eb5fd8485a5b4f729db3', 'scored', NULL, 'scored', NULL),
	(9, 1, 'flat-6', 8240843464408537082, 38.0048, -40, '2024-07-16', 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 11.921875, 10.75, 12.765625, 30.234375000000004, 1, -2557723381672060653, '\x19368e70e65de20f3742f7c48cccbc0a0ef07efc78198793a703a93c33c9464b', NULL, NULL, NULL, NULL, 8.639081567525864, 2.326390314556024, '58b7eb7ef97cbd8c4063f3805daa81713fb21e5663c7c07d5ba5fbf359edcde0', 'scored', NULL, 'scored', NULL),
	(16, 2, 'market-quarter-2.jpg', 5372261593671269235, 37.999451694444446, -40.001281666666664, '2025-06-14', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0.98828125, 0.875, 18.52734375, 34.8203125, 4, -3463992055451416630, '\x2e3358ce4a8cc25b1624f4b321af011cd443e0046f127fe7dfd403ebfbf5797833997d998dcc8c6cfa46c2930c9b7caac5671545b1f9b2926ab729d4b50d177de4b5a6e435c4318c318c35cc3fcee40fc42bcfe1ce43e9477a57cad4ead4d01d9910d933e666fee45df96feba7f7a3f529e910a9102f5111b1c0b0c24460f7b8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(11, 1, 'panorama-0', 503248695016750749, 38, -40, '2024-05-10', 'Émile', 'CC0', true, 'scored', NULL, NULL, NULL, NULL, 19.1875, 18.9375, 5.61328125, 32.8125, 4, 3286489918937221802, '\x9ae1a611e590e5825da63db2723062200f8d0d5f3150a0024ad58d55c02840a81f9928bee645d70343ffe26ef20192c1b26637668d95601860f897af7502697c196607a246934e97d78895a4238525d54560f854ba555e550ab1a1f154e1baad4a7ad6dfd7f275065615d2d513823f0af0ad4e85fd2eb17a87c33f52f17a018f', 16.428943634033203, 144621.39651806993, 18.368999481201172, 86.0366940498352, 18.02736669778824, 2.096256702656042, '58c59d43aa40161efed0a444030204a0464a9018951049727a9d3b3df6dcdcc7', 'scored', NULL, 'scored', NULL),
	(14, 1, 'unplaced', 5005449833321451690, NULL, NULL, '2024-07-14', 'Émile', 'CC0', false, 'no position', 'its row has no coordinates, or (0, 0)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(12, 1, 'panorama-3', 7566685813387596628, 38.0024, -40, '2024-06-11', 'Émile', 'CC0', true, 'scored', NULL, NULL, NULL, NULL, 1.5390625, 1.5, 12.23828125, 42.92578125, 4, 3613975234948431803, '\x2d5a8a9f8b95cdd06dd692d6d294d5b465b6e4e59ae559646934fa299ec01dc09ace645a0aab9aa46d302d2381a56bc4acc9c1af314c71c46aa111614178e7686ce3e23792760746ea0eca9f3ae3f0e32cc334bcc6b5c6772129b33bde3b270bbe843248526bd9b7c5b3c46b4449ac41f954d9340b34b66dd6694c382a28cade', 22.14901351928711, 252724.5869156641, 26.806034088134766, 78.12987565994263, 0.376769807189703, 1.7327019811206814, '8b8e013f6de219c9ab0d9f003c2af9d244fca8372d6d1747fb253cfd2bb34ad7', 'scored', NULL, 'scored', NULL),
	(13, 1, 'undated', -4006656569715712031, 38.0064, -40, NULL, 'Émile', 'CC0', false, 'scored', NULL, NULL, NULL, NULL, 7.28125, 7.249999999999999, 34.09375, 14.124999999999998, 1, -1212421256552620206, '\x103e0422c65fe36f71df28480804d703d70f345a2d1da916834398688ceb0fdf', NULL, NULL, NULL, NULL, 4.98913936316967, 1.6026398268068358, 'dca79dce3140f2e7cc1b6ea2fe1e2196c0913d8a24b37b53ad32404654f4156c', 'scored', NULL, 'scored', NULL),
	(1, 1, 'blank', -6353940099927997452, 38.0028, -40, '2024-05-12', 'Émile', 'CC0', false, 'blank', 'the picture is blank or a placeholder', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(4, 1, 'cut', -437960729517652948, 38.002, -40, '2024-08-11', 'Émile', 'CC0', false, 'unreadable', 'the JPEG file is truncated', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(22, 2, 'old-town-1.jpg', 7440257348768407094, 37.99870852777778, -39.99665919444445, '2025-05-21', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0.07421875, 0.0625, 6.5625, 52.09765625, 4, 1588235165471026666, '\x75abca544cd3cdbbe2647bd0ddbbc5a9b6e0baf04a47320f335ce24faa4f2ad23bf424436498c5bc992718670dfd0dfe66036803e834e064518aba8be4436343d9ef9d4b76d4ba944d6b566bb295aac58f69f9af30a78c67794600900c603d3036b569bcc92c056f327be2ff481f0016b03ef07ffd0f3e011783cf8be9f371f0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(23, 2, 'old-town-2.jpg', -5139551878205641902, 37.99689658333333, -39.9979595, '2025-08-07', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0.015625, 0, 21.01171875, 33.5390625, 4, -6924764854611586710, '\x31ec680a4ef81f03d1f0c4473c7cb381c53e0ee3381ec2b8538f7c88a01785feb50f92e4b2e9b4bbb8b4b2f4b479f57328a40a8d0f0b0d2fe5ade56ccd694d0fb98a5f4e2ed5161951a8efc40684156af5a9aed6150b013f813a8215de00fa010bc4c35cf43bf9e242e4be313c4b4bcecbb13ce710fe8538fa2d7907044a3e80', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(24, 2, 'old-town-3.jpg', -1569587863260020714, 37.998621444444446, -39.99410691666667, '2025-08-24', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 12.5234375, 12.1875, 16.828125, 28.574218749999996, 4, -8764179587625938637, '\x3d0ff20f424f41c3c9f058f034f052f86b6aadac9493a30ba217f046e9484ed580d6e633e632fc883d8c3f37076107e000cc00dfec17e01719f2ff00c02cc7fc33e96026cdb639cce5314c2e69c9e5c9642a9b34ebc866d39335886e741b4db438704cc854ad533f9333b4ca2d4ca95d8bb7d2b5a2cd2e8e4cbbad02d7085ad0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(17, 2, 'market-quarter-3.jpg', -5747044705269487585, 37.99681363888889, -40.00208175, '2025-08-24', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 8.7578125, 8.625, 17.36328125, 29.11328125, 4, -5309002751269747085, '\x1a150216e78ae38a7b80dba0dfe196a6b4aa75ba6cb98555b967f9625bc2d4eeb0f4b0951094f0a47118294a5ce27be20f7b0c49c608961b8b0fc640af634fe599c6b62c92c9c88648f37e6e367c60c959b67ff0262506da800988b6ad4070ad7f6d0b420ba01ba5f7bbf402fc00fc497fdb3fd398545afce43fb41910016cab', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(18, 2, 'market-quarter-4.jpg', 3697840132977465848, 37.99927019444444, -39.999575194444446, '2025-05-30', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 1.9765625, 1.6875, 10.74609375, 44.03515625, 4, -2788298831563647351, '\x90f006e22672e39c699d79ef7867386c784d630d03198cf34c72a34a967e76bc1912a22cc34979d8b9f894edc659e39a3bbbb87b5473633315bd5ecfcac6a154e2f8388212dfc73d7d003502d71946243c06e51bc6ff2ae1f669c7fd6d62e6293980af15cc49486a7f7aefcf4f897d9299de01d9fc68f0701b36227fe6ee8e84', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(19, 2, 'market-quarter-5.jpg', 1166382233309815756, 37.996922777777776, -39.99962541666667, '2025-06-27', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0, 0, 5.02734375, 54.421875, 4, 703625555976661393, '\x1a2a166de6ddc4db181bfb82c7c603fe7ebdf6a8056e257ae0db485f1e9e341667fc2a2b35b2d5383253337931b833b8cc05cc47d48623aaac8fcccdda54dc04169465f0e5fb1a3f7bb0c3ecc16f006b1228c02bc40b3e0b3d03c543c542b070e9ffefff000059ccfeff8052d0dd50cd4ce26d7a543b9231ab30e93e45ef4de1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(20, 2, 'market-quarter-6.jpg', 2872153386346646797, 37.998747111111115, -40.00053333333334, '2025-07-24', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 1.7265625, 1.625, 12.58984375, 41.3671875, 4, -8291770895475803278, '\x82df3ffce43584277de0e18017bf3dffc1e807fc3cff21efcf085c3c39fe079f369b2d992d89e1290f6d386d75c95e1b48724f8678b45ad64a965ab5daa14abea4b4c5b5e1a5f0f6f8f0ccf8dc71f035fb0e7b4cbe41864167986bda524ad94b19d1c5c5e2ea92f858ba4aaad2765555a4c9914f693734d1974dad3d6bbf81cb', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(21, 2, 'market-quarter-7.jpg', 8468627285107555578, 37.997366416666665, -40.00135102777778, '2025-05-25', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 8.28515625, 8.25, 15.1796875, 31.1953125, 4, 6779768075042019980, '\x31aedc9b48c9a246b367691328c312c01225bd35be98dfe856aca297a5a87de0fd7dcef24e2a210bf9885aa28f77173dea3840b015b7af75d07ca0547bc15eabbb494e1356b3d0ac21f44856843ee82c780539018d21a5a9f7c891f8abb4eef619368e70e60de20f37c2f7c48cccbe080ef07efc781997d1a793a93c33e9464b', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(25, 2, 'old-town-4.jpg', -3586327478645290034, 37.99865775, -39.99819519444445, '2025-05-24', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 1.68359375, 1.25, 22.15234375, 30.31640625, 4, -6348120043580961476, '\x6bdb5266716e2dda0a9bd281d52cb6362eb70da994a1f206605f2da19fa1d28ad5a1a66a365c6755e9b7ddaa4d550755d71d756884ea975bac2a603dc0beda0aa0da0f8318ffe0ffff010d0080dff8dfd12797a390f517a5d520753e5e3c03e1188d6266bf77ce28e319d6dd1ceb288b119cf8806d83977293726aa1041df97c', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(26, 2, 'old-town-5.jpg', -6395146210424731976, 37.99773725, -39.997122555555556, '2025-06-01', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0, 0, 5.265625, 52.39453125, 4, 3920873325103711759, '\x12ae399aa99b954f592ca88d9babfd2b64455f55ec2a22ebcf43e89121f55726837adb876484a07acd874605d274da548b8f998f19be1ffb7bfe81f03fe979393631568f4ccec820c92e554fc74484510053499fc601bf413f09ce89c6c069fad68fde602d71b6d950e4a860b79c00b7a86073d86ab7e31e75acca71cc2e7dad', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(27, 2, 'old-town-6.jpg', 6045052198099387008, 37.998667, -39.995360222222224, '2025-05-23', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0.03515625, 0, 15.9375, 39.625, 4, -3677343688761000512, '\x9f2d078167c363c211c369e240f2423069b079e448e642687f38ffbf4dfe43fe3cde9cb2cc31cf11ba39d20cc58ce516a992f197d3c5daefcaebe1b3f51ab44327367a075a7146f8a681bd87e978ab78830642de14bd352d552cd9caf902ee50b12eecc9eec1cff30372037a284db84e70467e42fed2a7b287b645ba55a95428', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(28, 2, 'old-town-7.jpg', -2413736995893644245, 37.999477222222225, -39.99619669444444, '2025-06-07', NULL, NULL, true, 'scored', NULL, NULL, NULL, NULL, 0.23046875, 0.25, 15.25, 40.34375, 4, -4891225093458408127, '\x80ff6e187e90a9e7d1a75ac377a992d591a1af512a6bcaf7caaa16ad3caea5bb691655ac7cb209646db4a0a5ac56fd29c2d25b52d21763fd388217be364000aea266c59bc87d69a7625933e2081bc9e9ce969d68be07755a48a0815e95a88057c1e3c1430c3d3c6dfe1c0c0033c8c1c1e171f1c8340ee3cf3fd6f3c01df46dfc', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(33, 3, '7004', NULL, 38.0032, -40, '2024-07-15', 'Émile', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 36.421875, 35.75, 19.4375, 9.984375, 1, 1561897121410022080, '\x5a15897e23fe21d6a18011881ea526f6656f0d239a1b4bd4e7a6c6a712c391c8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(34, 3, '7005', NULL, 38.004, -40, '2024-08-15', 'さくら', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 8.421875, 8.25, 40.140625, 5.1875, 1, 4153939249223877389, '\x77797dd67cd6822b17293fbda9d6a0d6f628772909dd88d7aae677785629c93d', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(35, 3, '7006', NULL, 38.0048, -40, '2024-06-15', 'ada', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 6.812500000000001, 6.25, 42.578125, 6.406249999999999, 1, -7586475367935791931, '\xa18ed43bd2453b34350a49184851b6a4bcceabdac493d6ac3b0c29d7adf3d22b', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(36, 3, '7007', NULL, 38.0056, -40, '2024-07-15', 'Émile', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 12.15625, 11.25, 30.796875, 15.125, 1, -2190237879643242761, '\x355acc06cfe643f1311b388788664df4635ab32d17865dcb2ca4b0785a796c18', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(29, 3, '7000', NULL, 38, -40, '2024-06-15', 'ada', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 2.3125, 1.5, 38.453125, 14.15625, 1, -5156306381733601812, '\x2a556e70ee1ce61fbb8727b10e394b09f3c110db2c3fc578c3a810443cafbf95', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(30, 3, '7001', NULL, 38.0008, -40, '2024-07-15', 'Émile', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 4.140625, 4, 40.453125, 10.078125, 1, -137209035695157856, '\x11aadf01fe03b58f12ac09754429ea97754372a58b7a5d792a96a02b55c54ae9', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(31, 3, '7002', NULL, 38.0016, -40, '2024-08-15', 'さくら', 'etalab-2.0', true, 'scored', NULL, NULL, NULL, NULL, 42.7578125, 42.1875, 23.99609375, 4.48046875, 4, 2220134663366041013, '\x76733b7f9b719883dc81fc90bf54bf6cd6edd4894c00ac409e6e17eff6b7a836ab94e251a061a9dc1fdcbf53e12140c6564e97bf97b9e4b060ceda2d8f3f26b14cb6574f16e996a8a514e135eca77faa7f699f59025fe052ca105e005fa42db6b41061f64bee5f691a090a0acba6f3f6f2f106ff9e24f907e5ed25fd1d7e1900', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(32, 3, '7003', NULL, 38.0024, -40, '2024-06-15', 'ada', 'etalab-2.0', false, 'scored', NULL, NULL, NULL, NULL, 22.71875, 22, 25.203125, 6.734374999999999, 1, -3911963592890731797, '\x9335ea652a6d558c5c9aa651e24369125dbc88b7a24376e93f9414be8ebaef51', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(39, 4, '7002', NULL, 38.0016, -40, '2024-08', '© Google', 'Google Maps Platform terms', true, 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(37, 4, '7000', NULL, 38, -40, '2024-06', '© Google', 'Google Maps Platform terms', true, 'scored', NULL, NULL, NULL, NULL, 30.91796875, 30.375, 8.29296875, 18.3359375, 4, -5406603886068142776, '\xd980ea20362333bf413794069a02656061b51b4e962ee4506120b28d9aee5d7f87908f55cf47e5ae71a8399c9bd64d676465a0b19af8c1b217ea191cd99df1fdb2db3cc44ec664b6613b79357284abc88da896d20e03853d811a773d7512efe7711c9e3af1c50e35104e339ace231fa4819b973ac3a78f441ccb73f8ce0770e0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(38, 4, '7001', NULL, 38.0008, -40, '2024-07', '© Google', 'Google Maps Platform terms', true, 'scored', NULL, NULL, NULL, NULL, 26.57421875, 25.75, 25.73046875, 7.20703125, 4, 2558256230631697531, '\x1e6218c0c38fc33e4f180e1a489fd3ccf31ca21c28cf5cc651a6a73abd193c5181ed3f227e125bdb89cd83efb7337d334ddc40dec24be203f600f4a4a8e4804ba5adc72a7f037a4921e801be8637c60bfada39f03f60e623ca9d195db52ba2a23332e86659cdd68dc67639972bd764ccdb3cce3326c690a9d92d67bec3b9a845', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(40, 5, '7000', NULL, 38, -40, '2024-06-15', 'ada', 'CC-BY-SA-4.0', false, 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(41, 5, '7001', NULL, 38.0008, -40, '2024-07-15', 'Émile', 'CC-BY-SA-4.0', true, 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(42, 5, '7002', NULL, 38.0016, -40, '2024-08-15', 'さくら', 'CC-BY-SA-4.0', false, 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(43, 5, '7003', NULL, 38.0024, -40, '2024-06-15', 'ada', 'CC-BY-SA-4.0', false, 'pending', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);


--
-- Data for Name: claims; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.claims VALUES
	(758200325577600717, 5, 'infer', 1799081202.632567),
	(7224385547058711889, 5, 'infer', 1799081202.632821);


--
-- Data for Name: districts; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.districts VALUES
	(1, '01', 'Old Town', 'Harbour', 5200, '\x01030000000100000005000000f2d24d62100044c0728a8ee4f2ff42400e2db29defff43c0728a8ee4f2ff42400e2db29defff43c038f8c264aa004340f2d24d62100044c038f8c264aa004340f2d24d62100044c0728a8ee4f2ff4240', false),
	(1, '02', '緑町', 'Harbour', 900, '\x01030000000100000005000000f2d24d62100044c038f8c264aa0043400e2db29defff43c038f8c264aa0043400e2db29defff43c070ce88d2de004340f2d24d62100044c070ce88d2de004340f2d24d62100044c038f8c264aa004340', false),
	(1, '03', 'Prés', 'Hills', 300, '\x01030000000100000005000000f2d24d62100044c070ce88d2de0043400e2db29defff43c070ce88d2de0043400e2db29defff43c0c58f31772d014340f2d24d62100044c0c58f31772d014340f2d24d62100044c070ce88d2de004340', false),
	(2, '873592d80ffffff', '38.0078N 40.0076W', NULL, NULL, '\x01030000000100000007000000d72e9840230244c08871e69a7402434043546db5220344c0ee0897eee6004340fb4e6717f80144c0c18a3dae71ff42403061660bceff43c08b8762088aff4240fcebe873cefe43c073f6acad1701434001c2110bf9ff43c094d2d7ff8c024340d72e9840230244c08871e69a74024340', true),
	(2, '873592d81ffffff', '37.9971N 39.9816W', NULL, NULL, '\x01030000000100000007000000fcebe873cefe43c073f6acad170143403061660bceff43c08b8762088aff42401824458ca3fe43c0d84116ac14fe42408f458b7c79fc43c0c59c43e32cfe424055c06ec279fb43c043798381baff4240f136a83aa4fc43c04dfda0ef2f014340fcebe873cefe43c073f6acad17014340', true),
	(3, '01', 'Old Town', 'Harbour', NULL, '\x01030000000100000005000000f2d24d62100044c0728a8ee4f2ff42400e2db29defff43c0728a8ee4f2ff42400e2db29defff43c038f8c264aa004340f2d24d62100044c038f8c264aa004340f2d24d62100044c0728a8ee4f2ff4240', false),
	(3, '02', '緑町', 'Harbour', NULL, '\x01030000000100000005000000f2d24d62100044c038f8c264aa0043400e2db29defff43c038f8c264aa0043400e2db29defff43c070ce88d2de004340f2d24d62100044c070ce88d2de004340f2d24d62100044c038f8c264aa004340', false),
	(3, '03', 'Prés', 'Hills', NULL, '\x01030000000100000005000000f2d24d62100044c070ce88d2de0043400e2db29defff43c070ce88d2de0043400e2db29defff43c0c58f31772d014340f2d24d62100044c0c58f31772d014340f2d24d62100044c070ce88d2de004340', false);


--
-- Data for Name: downloads; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.downloads VALUES
	('panoramax', '7000 http://127.0.0.1:37255/1/7000/sd.jpg', 'abe9985039c991b4dfd7d074d9a9a1ea03f5dfdf48846c20b44eb39cf13ac6e3'),
	('panoramax', '7001 http://127.0.0.1:37255/1/7001/sd.jpg', '38df882b85e8bf1476e7927299771a1a610eb0e08bde16f1ea235db4f80236d0'),
	('panoramax', '7002 http://127.0.0.1:37255/1/7002/sd.jpg', 'bc36c1c723622aab0f8cf6d117884e4f4223a61c8b4cdd4c40343fb6edabd6a4'),
	('panoramax', '7003 http://127.0.0.1:37255/1/7003/sd.jpg', '85da37dec065d0ebb762b9618ee83eb0ea0462a06dd75b86aef1bb6df023504f'),
	('panoramax', '7004 http://127.0.0.1:37255/1/7004/sd.jpg', '9c302f54b600889dd538b37337d50606a3783b5c7af3285fbc4c6c455d16a114'),
	('panoramax', '7005 http://127.0.0.1:37255/1/7005/sd.jpg', '124572d139b41e936f6543340ef4beeb6e01f0e22aedc4cbc05df7099d5bbca7'),
	('panoramax', '7006 http://127.0.0.1:37255/1/7006/sd.jpg', '66a24d52ed7c040e62750cfa4a5018b609852a07ed9e84fd702982b7f1e547b6'),
	('panoramax', '7007 http://127.0.0.1:37255/1/7007/sd.jpg', '13ac2534df19687cd73beade67cb521b70cdba71305e453652837ca8b432a48a'),
	('google', '7000/0', 'f1594025418851f2e9605dc4db74d1bfd963ee258a9e2a915bd7d534e2f80cda'),
	('google', '7000/180', '977ade16cacc9a24a48e1fe5f526fef0e6ce34e6ad6b9e65f72d71b612de89ef'),
	('google', '7000/270', 'da9053e913807a961a5607b220ef85a4411d6ab5913ed54f7133c34d15a4dd2f'),
	('google', '7000/90', '8458b098777c42ef7fb1ed6285cb9e63b50f776a6a0c406de57bddbc85120aab'),
	('google', '7001/0', '031fa01fe08156be979ba78c7014ee357ab5176d946367ba03f0f2526452738d'),
	('google', '7001/180', '61c1cfdf9a867d9944df1deab37eda50b680b4be5111ee77fd74edb814827a4b'),
	('google', '7001/270', '0df3f5ed6046182ce21f90470091acbfafd756ae2c579d4254ac30593a3f8bfe'),
	('google', '7001/90', 'c0da657062f81f0be5f4bfdee7b81fe5044572404556e0fd0e5c6c93c9a67127'),
	('mapillary', '7000/1024', 'abe850b7d7da1c3c26a845c7978ce0a8915be2561dca82bf8892509f6d279672'),
	('mapillary', '7001/2048', '900d6d260fd2696720e9a12cd37c6c6ffd94de486579e41ad08f93a88d3c744f'),
	('mapillary', '7002/1024', 'fd5a1ff4e1af868158481e02bae59cef45834c25091093eed79b24c52abc9e82'),
	('mapillary', '7003/1024', '09631eb70893fd615f520732d7b93e583228061cc951dffcc7c1aca61e79a148');


--
-- Data for Name: greenview_schema; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.greenview_schema VALUES
	('0001');


--
-- Data for Name: holds; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.holds VALUES
	(4, 'fetch', 'The job has reached its cap of 8 images. To go on, raise it: `greenview resume NAME --max-images N`.', NULL, 0);


--
-- Data for Name: home_results; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.home_results VALUES
	(2, 0, 'scored', NULL, 'market-quarter-6.jpg', 11.087351103155509),
	(2, 1, 'scored', NULL, 'market-quarter-3.jpg', 11.139745410887203),
	(2, 2, 'scored', NULL, 'old-town-2.jpg', 11.145976918487388),
	(2, 3, 'scored', NULL, 'old-town-5.jpg', 11.071963188658998),
	(2, 4, 'too far', 'the nearest scored capture is 11,161 m away', NULL, NULL);


--
-- Data for Name: homes; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.homes VALUES
	(2, 0, '003', 37.998847, -40.000533),
	(2, 1, '002', 37.996914, -40.002082),
	(2, 2, '000', 37.996997, -39.99796),
	(2, 3, '001', 37.997837, -39.997123),
	(2, 4, 'far', 38.1, -40);


--
-- Data for Name: images; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.images VALUES
	(14, 0, 'unplaced.jpg', '3389:1799081179861388527', 'flat', 60, 90, NULL, '4b19e35f8f73895d4e76d305b8e20593fb7cae8fa2bc7ab026406a22dd522e18', NULL, false),
	(1, 0, 'blank.jpg', '1025:1799081179827651225', 'flat', 0, 90, NULL, '13c76f5e68c46daefa19cd20cd5fb0a8bfe61ffb6c71c2427a8bb73835744077', '4fd8207990948dbc5f2a787bd7e319f1', false),
	(2, 0, 'copy.jpg', '4759:1799081179805796106', 'flat', 300, 90, NULL, '013d582950c1ff611e4cb8a0bd0e352065f9e6ce0d45ec120715a342f175b61b', '935b2190c6d8de29544584d142f95888', false),
	(3, 0, 'east.jpg', '5159:1799081179788805307', 'flat', 90, 90, NULL, '6e1141130404037420424844aea2992126c077af40572fef14315bb15eec50aa', 'bd6bfc1e6c0dca5fe8d6e6483aecb24c', false),
	(3, 1, 'north.jpg', '5203:1799081179771567026', 'flat', 0, 90, NULL, 'f4a1b177a8c0df3bf6c4ba307913c1f7a3e7ef25e0e33abc7840e6a5a07bb7a0', 'ee4454aff28aa63fd60fc516012a680a', false),
	(4, 0, 'cut.jpg', '3000:1799081179827270433', 'flat', 330, 90, NULL, '09ce9806efd89ca99ec1b6b53c4098fb7e711695abbd34630c54e6a3937586fe', '1e0d5982d159bc5ecf1b944297379415', false),
	(5, 0, 'flat-1.jpg', '4759:1799081179676481996', 'flat', 60, 90, NULL, '013d582950c1ff611e4cb8a0bd0e352065f9e6ce0d45ec120715a342f175b61b', '935b2190c6d8de29544584d142f95888', false),
	(6, 0, 'flat-2.jpg', '4768:1799081179694064654', 'flat', 90, 90, NULL, '9f0090da75ac1735148ad48fbc411223960a1119478c7b9d79974e21f9c9ea82', '82cbe6de7762372893c820725205f583', false),
	(7, 0, 'flat-4.jpg', '5710:1799081179715963038', 'flat', 120, 90, NULL, 'cf36fd9d23f2fb7d8e8a060d776614fb367a01b2ac1654bfc7689d7c552dd9f7', '98e7b0fbdacf5c5af77074522b9572b0', false),
	(8, 0, 'flat-5.jpg', '4943:1799081179733357853', 'flat', 150, 90, NULL, '90ec2ad6a44303f1aebb7f06c7bc36f8ed3c537849ccc3d5898a35fb7073c8d0', '04e6057dab1dd3fac9f3f9a25975d3de', false),
	(9, 0, 'flat-6.jpg', '4553:1799081179750192799', 'flat', 180, 90, NULL, 'cf532850e5233b98d4928adbe76c0c2f3b489b191dd4c311d4546f022ccb6948', 'adc26b62941b77ac8b8371dec17201c2', false),
	(10, 0, 'outside.jpg', '4126:1799081179844515013', 'flat', 30, 90, NULL, '3b00ae049bb4b32d1f801d067d29ac95d2b3b4e30edb485bb1c8218cfca4cff9', 'e2978fde6e6d2c5f5f743afd80727137', false),
	(11, 0, 'panorama-0.jpg', '58485:1799081179622574935', 'panorama', 0, 360, NULL, 'e0383c39d0162ccedb4830c8fd5baf193c23a439484f1712e30071696a80a315', '902f43cd149d4eb04514c2b8c0e42208', false),
	(12, 0, 'panorama-3.jpg', '60448:1799081179653683862', 'panorama', 30, 360, NULL, '6313804fe7d390ba31797fbbc36844a051b7bcdd4122fc2b74e3436765cbaef1', 'df8a695a1a561ae8cd5190c8e4ebaa1f', false),
	(13, 0, 'undated.jpg', '4891:1799081179805696466', 'flat', 270, 90, NULL, 'b87bb9bfbaeb6b3c179790a8a0b61d2f1a14379f80e1ff07861773b5c4cbbee2', '8fd2c4c874cc18a7eb0f0f101bf30ab7', false),
	(15, 0, 'market-quarter-1.jpg', '86708:1799075290000000000', 'panorama', 6.35, NULL, NULL, '11901cd4f4861012f69c2825baab59a43662dda57b143ed860e6cdb4d6670e8a', 'd36d710ab69e94f3cb1bb9b00d9b454c', false),
	(16, 0, 'market-quarter-2.jpg', '84111:1799075290000000000', 'panorama', 185.45, NULL, NULL, '6286132dfaa8adf5a4f22d3bb675cb25049cb5bef78f63b1ee65f3e239e43b81', 'fa0a093e3e6614efe32b64f978230ed5', false),
	(17, 0, 'market-quarter-3.jpg', '87110:1799075290000000000', 'panorama', 353.22, NULL, NULL, '2f6cc0098a8cbd882fa73cc69195d77665a7e6e65dd6d55933c246297b2cc304', '1ff0f10462888d4c28c3ce850b322528', false),
	(18, 0, 'market-quarter-4.jpg', '91032:1799075290000000000', 'panorama', 95.24, NULL, NULL, 'ad2e5fa50b3cb9be6c65e8e8da224ea860afee8a9454e16f8178e63d809a64c6', '571a18b87ff1bab06d8de3f1f980d728', false),
	(19, 0, 'market-quarter-5.jpg', '98987:1799075290000000000', 'panorama', 359.42, NULL, NULL, '0b3d69d61d7d0e9e911c08c56a28943c8cd191f8048166c9f327fe2dc55bb36b', 'a17bda305bcdb9cad595845d2fd4cfc4', false),
	(20, 0, 'market-quarter-6.jpg', '91540:1799075290000000000', 'panorama', 187.36, NULL, NULL, '87ce6f9dcecbdd2b5ef695421f1daedc704933b3a7b0a7cd6b228ddaad22b490', '49089df641f032340163dd824ac19a5c', false),
	(21, 0, 'market-quarter-7.jpg', '72422:1799075290000000000', 'panorama', 269.65, NULL, NULL, '343a027ad24e96923d4ead4794a0b277d9543477e1b6c242538ddc020f281573', '7d9720405c3887719c4853de346c6527', false),
	(22, 0, 'old-town-1.jpg', '93703:1799075290000000000', 'panorama', 98.89, NULL, NULL, '8b02c411a0e372383b031462ba0e901e740cb00fb169b87fb96379632522b3d5', 'db9b577ec9aa76ac8bb52f8136baaeb4', false),
	(23, 0, 'old-town-2.jpg', '75527:1799075290000000000', 'panorama', 183.35, NULL, NULL, '9b3ca7825ab2e1bbaccf620870a52757b618e2dae8ba511ab653dcda4bc33082', 'f2a2c977250bb27f9530d15e4ac68064', false),
	(24, 0, 'old-town-3.jpg', '76242:1799075290000000000', 'panorama', 89.08, NULL, NULL, '53a5a0a131d6e50c24aa00ef728eea3138925bd2cf3f057ae874c4a3d0c028eb', '545e7c2cf5fdaac6e9cbdfe58ace3b82', false),
	(25, 0, 'old-town-4.jpg', '82728:1799075290000000000', 'panorama', 86.05, NULL, NULL, '6eb256a6bb524f12523b061352fda56e41bd965848811294649b6c317e60caf7', 'd010485e6c19b629f6f04e1c3679d651', false),
	(26, 0, 'old-town-5.jpg', '86257:1799075290000000000', 'panorama', 12.1, NULL, NULL, '2ba902c264f72101be0585520c4e62f685e1cf61d3bd8ff1e31fb3dcf6c8f3aa', '99408bfd62cd8aede66fc0f96b5ba621', false),
	(27, 0, 'old-town-6.jpg', '78372:1799075290000000000', 'panorama', 96.07, NULL, NULL, '30169cfbfcc798fad01f056407e1314d201d263c52758baf30128ae2f7b98702', 'd7cfe0286bfefc1e01e44c8236cea2a4', false),
	(28, 0, 'old-town-7.jpg', '84030:1799075290000000000', 'panorama', 353.99, NULL, NULL, 'ed6c4647ff50a40a71f6aa6c2c9d167a24a65576309955c5af0b88596a24f532', 'd1aa353b82c741a2ae820d18e876b72c', false),
	(40, 0, '7000/1024', NULL, 'flat', 0, 90, NULL, 'abe850b7d7da1c3c26a845c7978ce0a8915be2561dca82bf8892509f6d279672', '1177f2197043a21a9e58f5c26092f5c0', false),
	(41, 0, '7001/2048', NULL, 'panorama', 40, NULL, NULL, '900d6d260fd2696720e9a12cd37c6c6ffd94de486579e41ad08f93a88d3c744f', '7bda2dcbc2797ecc2474ea82193b7ddf', false),
	(42, 0, '7002/1024', NULL, 'flat', 80, 90, NULL, 'fd5a1ff4e1af868158481e02bae59cef45834c25091093eed79b24c52abc9e82', '958a8deacf0be8e4127b69a44035914e', false),
	(43, 0, '7003/1024', NULL, 'flat', 120, 90, NULL, '09631eb70893fd615f520732d7b93e583228061cc951dffcc7c1aca61e79a148', '7b82d10c7ce69258c7921a30b630060e', false),
	(29, 0, '7000 http://127.0.0.1:37255/1/7000/sd.jpg', NULL, 'flat', 0, 90, NULL, 'abe9985039c991b4dfd7d074d9a9a1ea03f5dfdf48846c20b44eb39cf13ac6e3', '6a1972737e043d5945bb669972c9a117', false),
	(30, 0, '7001 http://127.0.0.1:37255/1/7001/sd.jpg', NULL, 'flat', 40, 90, NULL, '38df882b85e8bf1476e7927299771a1a610eb0e08bde16f1ea235db4f80236d0', '9dddac45c9a3707fde6c848cd7057ebc', false),
	(31, 0, '7002 http://127.0.0.1:37255/1/7002/sd.jpg', NULL, 'panorama', 80, NULL, NULL, 'bc36c1c723622aab0f8cf6d117884e4f4223a61c8b4cdd4c40343fb6edabd6a4', '704e43afccd2fc62119f66ba86c545e5', false),
	(32, 0, '7003 http://127.0.0.1:37255/1/7003/sd.jpg', NULL, 'flat', 120, 90, NULL, '85da37dec065d0ebb762b9618ee83eb0ea0462a06dd75b86aef1bb6df023504f', '2fe218573e848cf9dff6896527d43574', false),
	(33, 0, '7004 http://127.0.0.1:37255/1/7004/sd.jpg', NULL, 'flat', 160, 90, NULL, '9c302f54b600889dd538b37337d50606a3783b5c7af3285fbc4c6c455d16a114', '297a23ebb36d431ec268d72dc0c4c6c3', false),
	(34, 0, '7005 http://127.0.0.1:37255/1/7005/sd.jpg', NULL, 'flat', 200, 90, NULL, '124572d139b41e936f6543340ef4beeb6e01f0e22aedc4cbc05df7099d5bbca7', '46a83952f097b1dd54ce431e775b67af', false),
	(35, 0, '7006 http://127.0.0.1:37255/1/7006/sd.jpg', NULL, 'flat', 240, 90, NULL, '66a24d52ed7c040e62750cfa4a5018b609852a07ed9e84fd702982b7f1e547b6', 'cead1b8129320a0debfc12df5b8f5fd4', false),
	(36, 0, '7007 http://127.0.0.1:37255/1/7007/sd.jpg', NULL, 'flat', 280, 90, NULL, '13ac2534df19687cd73beade67cb521b70cdba71305e453652837ca8b432a48a', '6f3263f6bfb0a69d4b820eb6b29fc3ef', false),
	(39, 0, '7002/0', NULL, 'flat', 0, 90, NULL, NULL, NULL, false),
	(39, 1, '7002/90', NULL, 'flat', 90, 90, NULL, NULL, NULL, false),
	(39, 2, '7002/180', NULL, 'flat', 180, 90, NULL, NULL, NULL, false),
	(39, 3, '7002/270', NULL, 'flat', 270, 90, NULL, NULL, NULL, false),
	(37, 0, '7000/0', NULL, 'flat', 0, 90, NULL, 'f1594025418851f2e9605dc4db74d1bfd963ee258a9e2a915bd7d534e2f80cda', 'f4c567f5d0c7bdcf17bf745f7a6b83a1', false),
	(37, 1, '7000/90', NULL, 'flat', 90, 90, NULL, '8458b098777c42ef7fb1ed6285cb9e63b50f776a6a0c406de57bddbc85120aab', 'fcb0832041707d0292bab343e9b8c289', false),
	(37, 2, '7000/180', NULL, 'flat', 180, 90, NULL, '977ade16cacc9a24a48e1fe5f526fef0e6ce34e6ad6b9e65f72d71b612de89ef', 'e9881c352d1d72cc6a3cf735e70fc3ff', false),
	(37, 3, '7000/270', NULL, 'flat', 270, 90, NULL, 'da9053e913807a961a5607b220ef85a4411d6ab5913ed54f7133c34d15a4dd2f', 'f353e3e936f97b10b5aac42465f4bca5', false),
	(38, 0, '7001/0', NULL, 'flat', 0, 90, NULL, '031fa01fe08156be979ba78c7014ee357ab5176d946367ba03f0f2526452738d', 'a9f33d6ad2a59a14240821433031ea46', false),
	(38, 1, '7001/90', NULL, 'flat', 90, 90, NULL, 'c0da657062f81f0be5f4bfdee7b81fe5044572404556e0fd0e5c6c93c9a67127', 'd4eb6ce1accab68d2fbb0bfb9f53db40', false),
	(38, 2, '7001/180', NULL, 'flat', 180, 90, NULL, '61c1cfdf9a867d9944df1deab37eda50b680b4be5111ee77fd74edb814827a4b', '35daf20d87071388ac873b9464563aed', false),
	(38, 3, '7001/270', NULL, 'flat', 270, 90, NULL, '0df3f5ed6046182ce21f90470091acbfafd756ae2c579d4254ac30593a3f8bfe', 'bd0abba3c3191f92e7df097d857be250', false);


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.jobs VALUES
	(1, 'own', 'done', 'cluster', '{"source": "/tmp/greenview-0.1.0/work/own/photos.csv", "source_is_folder": false, "districts": "/tmp/greenview-0.1.0/work/districts.geojson", "id_field": "id", "name_field": "name", "group_field": "ward", "weight_field": "population", "place": null, "points": null, "point_id_field": null, "streets": "/tmp/greenview-0.1.0/work/streets.geojson", "buildings": null, "grid": false, "spacing": null, "network": "drive", "buffer": [], "fraction": null, "seed": 0, "panoramas_only": false, "months": [], "since": null, "until": null, "max_distance": 50.0, "max_images": null, "have_google_licence": false, "model": "default", "depth": true, "depth_model": "default", "camera_height": 1.9, "preference": "/tmp/greenview-0.1.0/work/taste", "views": "compass", "projection": null}', '{"districts": "81fffdf57e3631dbaff215f60b60934559c05a5b381db3fd79f10021808dace1", "streets": "5fda523269e592ffe190eabd8e97624ecc4b984f2a9feb3e150ad7e95ea0927b"}', '["districts.geojson: 3 districts from 3 rows; ids from id, names from name.", "streets.geojson has no highway tags, so every line counts, whatever --network is.", "streets.geojson: 4 street segments; ids from id."]', 1, '691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75', '79dfddf7275a77b7fa979d5aef1b269ee6b8397a2133ff66f500e715e42fc65a', '5ee1475c427f8d7a7b527965a9d01ae2784d174b32efcd3fb5a345d2b1cadd43', '{"5ee1475c427f8d7a7b527965a9d01ae2784d174b32efcd3fb5a345d2b1cadd43": {"model.json": "f4d19e56c63bc53ef2aa7b4899ecf34174c5a93584140a8f5a7b0785187de960", "network.onnx": "d24feb8e774a060db58fd46da10769ef7576f2c0e9d911effb2277e670f19c85", "weights.safetensors": "42a87b0c06b495ac47a1132627dfd23dd9c0eb85ae5d655041395f4b8ed53f9c", "design.json": "476f4d2e78f9a366bab124216ff3f865485667a94975b3fbd8059477052b4043"}}', NULL, 0, 9, 13.666236200691165, 1799081191.771843, 1799081188.969522, 1799081188.94279),
	(2, 'homes', 'done', 'cluster', '{"source": "/tmp/greenview-0.1.0/work/town", "source_is_folder": true, "districts": null, "id_field": null, "name_field": null, "group_field": null, "weight_field": null, "place": null, "points": "/tmp/greenview-0.1.0/work/homes.csv", "point_id_field": null, "streets": null, "buildings": null, "grid": false, "spacing": null, "network": "drive", "buffer": [100.0, 500.0], "fraction": null, "seed": 0, "panoramas_only": false, "months": [], "since": null, "until": null, "max_distance": 50.0, "max_images": null, "have_google_licence": false, "model": "default", "depth": false, "depth_model": "default", "camera_height": null, "preference": null, "views": "compass", "projection": null}', '{"points": "109ca231a2a4abc075f1e232b260981d611768a9d1840b9c0c3af2fa78b31a77"}', '["homes.csv: no position for 1 point: unplaced."]', 1, '691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75', NULL, NULL, '{}', NULL, 0, 5, 13.99575981602566, 1799081192.799595, 1799081192.078975, 1799081192.0726),
	(3, 'provider', 'done', 'cluster', '{"source": "panoramax", "source_is_folder": false, "districts": "/tmp/greenview-0.1.0/work/districts.geojson", "id_field": "id", "name_field": "name", "group_field": "ward", "weight_field": null, "place": null, "points": null, "point_id_field": null, "streets": "/tmp/greenview-0.1.0/work/streets.geojson", "buildings": null, "grid": false, "spacing": 60.0, "network": "drive", "buffer": [], "fraction": null, "seed": 0, "panoramas_only": false, "months": [5, 6, 7, 8, 9], "since": null, "until": null, "max_distance": 50.0, "max_images": null, "have_google_licence": false, "model": "default", "depth": false, "depth_model": "default", "camera_height": null, "preference": null, "views": "compass", "projection": null}', '{"districts": "81fffdf57e3631dbaff215f60b60934559c05a5b381db3fd79f10021808dace1", "streets": "5fda523269e592ffe190eabd8e97624ecc4b984f2a9feb3e150ad7e95ea0927b"}', '["districts.geojson: 3 districts from 3 rows; ids from id, names from name.", "streets.geojson has no highway tags, so every line counts, whatever --network is.", "streets.geojson: 4 street segments; ids from id."]', 1, '691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75', NULL, NULL, '{}', NULL, 8, 6, 7.99810089673601, 1799081193.874159, 1799081193.131401, 1799081193.122797),
	(4, 'capped', 'running', 'cluster', '{"source": "google", "source_is_folder": false, "districts": null, "id_field": null, "name_field": null, "group_field": null, "weight_field": null, "place": null, "points": "/tmp/greenview-0.1.0/work/three.csv", "point_id_field": null, "streets": null, "buildings": null, "grid": false, "spacing": null, "network": "drive", "buffer": [], "fraction": null, "seed": 0, "panoramas_only": false, "months": [], "since": null, "until": null, "max_distance": 50.0, "max_images": 8, "have_google_licence": true, "model": "default", "depth": false, "depth_model": "default", "camera_height": null, "preference": null, "views": "compass", "projection": null}', '{"points": "c54ba1fc9d8bf1bf23d87dc2ad119051531b915f4e1046963a017d3078ec7b72"}', '[]', 1, '691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75', NULL, NULL, '{}', 8, 8, 5, 2, 1799081194.946762, 1799081194.165509, 1799081194.16234),
	(5, 'killed', 'running', 'cluster', '{"source": "mapillary", "source_is_folder": false, "districts": null, "id_field": null, "name_field": null, "group_field": null, "weight_field": null, "place": null, "points": "/tmp/greenview-0.1.0/work/four.csv", "point_id_field": null, "streets": null, "buildings": null, "grid": false, "spacing": null, "network": "drive", "buffer": [], "fraction": null, "seed": 0, "panoramas_only": false, "months": [], "since": null, "until": null, "max_distance": 50.0, "max_images": null, "have_google_licence": false, "model": "default", "depth": false, "depth_model": "default", "camera_height": null, "preference": null, "views": "compass", "projection": null}', '{"points": "bae207f38d2c9314d246f5a4e1de4e8fde567c747877dde87de4a9d3c8409518"}', '[]', 1, '691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75', NULL, NULL, '{}', NULL, 4, 4, 0, 1799081197.609573, 1799081197.028643, 1799081197.022571);


--
-- Data for Name: measurements; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.measurements VALUES
	('0750f3384177075e970642c015bd01d5', '{"preference": 2.532475573580389}'),
	('569308af0e80afc0e54245b385b6639f', '{"preference": 1.44366642419226}'),
	('99ab484d59acae410e39ba710da79cf3', '{"preference": 1.045727897517478}'),
	('9d11dc596937526522cca04f03f987ef', '{"preference": 1.0}'),
	('dad8c5605dd20429aef5119e9efebb2f', '{"preference": 1.0}'),
	('dcf390d70950b98d50253a07d008e078', '{"preference": 1.5336613108567443}'),
	('3b9f128ec9819c1d7bc369387b3e80f1', '{"preference": 2.096256702656042}'),
	('ac4c5ccea4009cc651bd6b79eb9c6447', '{"preference": 2.326390314556024}'),
	('b25d44722cd82d479c28fcc114e36056', '{"preference": 1.2864400591741485}'),
	('cf2ed925ffdc84b205abfbd50b71c065', '{"preference": 1.7327019811206814}'),
	('e2a4e6ad4e5d38810340df9a5d4df222', '{"preference": 1.6026398268068358}'),
	('06a28dd5a8fb633e51e86d072fb894f3', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 1.9969718530774117, "depth_map": "599c937b5931312ef33005f6656ba159399ebc6720031174bb668f359bb04338"}'),
	('0d406fa3fa35e2f76cf259fb8673207d', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 6.963735818862915, "depth_map": "edcaed465b65f2d6459c567ffda96f57be31ef56e0ff726bd1a0151b5886ae68"}'),
	('20ababebc6886d569acf24f0601ad26b', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 0.0, "depth_map": "7002613b19c03b029dbb74dd5c63271ad67f03a85b598e3f2f6beb259798037e"}'),
	('b80ebef60ed9d0f78e9cd3376e30d102', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 8.100995421409607, "depth_map": "11288e9151d3a8a017f7069dc296fb509d0403ef81c1d81e2d248944cff26829"}'),
	('bc8615b2138304b30833017378e50953', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 1.9969718530774117, "depth_map": "599c937b5931312ef33005f6656ba159399ebc6720031174bb668f359bb04338"}'),
	('d89b7151653d769225456e5a4ca64af3', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 2.391870692372322, "depth_map": "9ff14ff2e9d10abb25097f86ffc388622f5122858944eb5fd8485a5b4f729db3"}'),
	('003ccc5c871c369c5e698badc25f24e6', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 4.98913936316967, "depth_map": "dca79dce3140f2e7cc1b6ea2fe1e2196c0913d8a24b37b53ad32404654f4156c"}'),
	('1858037087d8afed6aeb630398f9c3d6', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 8.639081567525864, "depth_map": "58b7eb7ef97cbd8c4063f3805daa81713fb21e5663c7c07d5ba5fbf359edcde0"}'),
	('c898f5c3eed9053c4d343a73447697f9', '{"view_distance": 22.14901351928711, "visible_volume": 252724.5869156641, "street_width": 26.806034088134766, "enclosure": 78.12987565994263, "near_gvi": 0.376769807189703, "depth_map": "8b8e013f6de219c9ab0d9f003c2af9d244fca8372d6d1747fb253cfd2bb34ad7"}'),
	('d45754ea1a3fab1b4e3c5f03f65e0b9d', '{"view_distance": null, "visible_volume": null, "street_width": null, "enclosure": null, "near_gvi": 0.0, "depth_map": "8dfea1df8ec829521330042e5bcffdc7ee99f262d4e75ea635f6bba2ffd0339d"}'),
	('ee76cba53b511ca7074d7e7d0871fd19', '{"view_distance": 16.428943634033203, "visible_volume": 144621.39651806993, "street_width": 18.368999481201172, "enclosure": 86.0366940498352, "near_gvi": 18.02736669778824, "depth_map": "58c59d43aa40161efed0a444030204a0464a9018951049727a9d3b3df6dcdcc7"}');


--
-- Data for Name: points; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.points VALUES
	(3, 0, NULL, 37.999866666830336, -40, NULL, NULL, '7000', 14.79951188270271),
	(3, 1, NULL, 38.002000001473036, -40, NULL, NULL, '7002', 44.39876778240636),
	(3, 2, NULL, 38.001466667812366, -40, NULL, NULL, '7002', 14.799406917790927),
	(3, 3, NULL, 38.00093333415169, -40, NULL, NULL, '7001', 14.79962324067874),
	(3, 4, NULL, 38.00253333491549, -40, NULL, NULL, '7003', 14.799712056544115),
	(3, 5, NULL, 38.00306666835794, -40, NULL, NULL, '7004', 14.7993503989552),
	(3, 6, NULL, 38.00466666857618, -40, NULL, NULL, '7006', 14.799330212653235),
	(3, 7, NULL, 38.00413333524284, -40, NULL, NULL, '7005', 14.799752427424904),
	(3, 8, NULL, 38.00360000180039, -40, NULL, NULL, '7005', 44.39841958086181),
	(3, 9, NULL, 38.00626666824884, -40, 'too far', 'the nearest capture is 74 m away', NULL, NULL),
	(3, 10, NULL, 38.005733335024615, -40, NULL, NULL, '7007', 14.799732242585122),
	(3, 11, NULL, 38.0052000018004, -40, NULL, NULL, '7007', 44.39843169343415),
	(3, 12, NULL, 38.00680000147306, -40, 'no imagery', 'the provider has no imagery here', NULL, NULL),
	(3, 13, NULL, 38.00733333447904, -40, 'no imagery', 'the provider has no imagery here', NULL, NULL),
	(3, 14, NULL, 38.008933333497005, -40, 'no imagery', 'the provider has no imagery here', NULL, NULL),
	(3, 15, NULL, 38.00840000049102, -40, 'no imagery', 'the provider has no imagery here', NULL, NULL),
	(3, 16, NULL, 38.00786666748503, -40, 'no imagery', 'the provider has no imagery here', NULL, NULL),
	(3, 17, NULL, 38.00040000049101, -40, NULL, NULL, '7001', 44.398540694799294),
	(4, 0, 'p2', 38.0016, -39.9999, NULL, NULL, '7002', 8.78305526949044),
	(4, 1, 'p1', 38.0008, -39.9999, NULL, NULL, '7001', 8.783150687478996),
	(4, 2, 'p0', 38, -39.9999, NULL, NULL, '7000', 8.783246103749349),
	(5, 0, 'p2', 38.0016, -39.9999, NULL, NULL, '7002', 8.78305526949044),
	(5, 1, 'p1', 38.0008, -39.9999, NULL, NULL, '7001', 8.783150687478996),
	(5, 2, 'p3', 38.0024, -39.9999, NULL, NULL, '7003', 8.782959849783708),
	(5, 3, 'p0', 38, -39.9999, NULL, NULL, '7000', 8.783246103749349);


--
-- Data for Name: processes; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.processes VALUES
	('fetch+cpu+infer-7048@vm', '["fetch", "cpu", "infer"]', 2, NULL, 1799081198.472809),
	('coordinator-7047@vm', '["coordinator"]', 0, NULL, 1799081199.492502);


--
-- Data for Name: rate_limits; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.rate_limits VALUES
	('panoramax', 1799081193.377317),
	('google', 1799081194.566305),
	('mapillary', 1799081197.490145);


--
-- Data for Name: street_results; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.street_results VALUES
	(1, 0, 11.21875, 3, 266.39158026191495),
	(1, 1, 2.2682291666666665, 3, 266.3916892609963),
	(1, 2, 10.994791666666666, 3, 266.391798264005),
	(1, 3, NULL, 0, 266.3919072685744),
	(3, 0, 16.403645833333332, 3, 266.39158026191495),
	(3, 1, 22.520833333333332, 3, 266.3916892609963),
	(3, 2, 9.484375, 2, 266.391798264005),
	(3, 3, NULL, 0, 266.3919072685744);


--
-- Data for Name: streets; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.streets VALUES
	(1, 0, 's0', 'Linden Street 0', '\x01020000000200000000000000000044c0728a8ee4f2ff424000000000000044c0c74b378941004340'),
	(1, 1, 's3', 'Linden Street 3', '\x01020000000200000000000000000044c0c74b37894100434000000000000044c01b0de02d90004340'),
	(1, 2, 's6', 'Linden Street 6', '\x01020000000200000000000000000044c01b0de02d9000434000000000000044c070ce88d2de004340'),
	(1, 3, 's9', 'Linden Street 9', '\x01020000000200000000000000000044c070ce88d2de00434000000000000044c0c58f31772d014340'),
	(3, 0, 's0', 'Linden Street 0', '\x01020000000200000000000000000044c0728a8ee4f2ff424000000000000044c0c74b378941004340'),
	(3, 1, 's3', 'Linden Street 3', '\x01020000000200000000000000000044c0c74b37894100434000000000000044c01b0de02d90004340'),
	(3, 2, 's6', 'Linden Street 6', '\x01020000000200000000000000000044c01b0de02d9000434000000000000044c070ce88d2de004340'),
	(3, 3, 's9', 'Linden Street 9', '\x01020000000200000000000000000044c070ce88d2de00434000000000000044c0c58f31772d014340');


--
-- Data for Name: summaries; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.summaries VALUES
	(1, 9),
	(2, 5),
	(3, 6),
	(4, 0),
	(5, 0);


--
-- Data for Name: unplaced_points; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.unplaced_points VALUES
	(2, 'unplaced');


--
-- Data for Name: views; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.views VALUES
	('4fd8207990948dbc5f2a787bd7e319f1', 0, 'onnx', 0, 0, 0, 100, 0, 128, 1, 'blank', '\x0000000000000000000000000000000000000000000000000000000000000000'),
	('82cbe6de7762372893c820725205f583', 0, 'onnx', 90, 11.109375, 10.75, 18.125, 24.671875, 105.3326187133789, 0.3872605562210083, NULL, '\x327104a0eeb8e23e723eda0e9c4e9548a54a65264d461d50b259425dd29595d1'),
	('935b2190c6d8de29544584d142f95888', 0, 'onnx', 60, 3.359375, 2.25, 17.546875, 38.5625, 127.85535430908203, 0.3202517032623291, NULL, '\xf61aa65b34633ce23ce310c718e7afe0c634e375e368f5685568417160f556e2'),
	('98e7b0fbdacf5c5af77074522b9572b0', 0, 'onnx', 120, 0, 0, 9.8125, 47.40625, 108.46441650390625, 0.4543690085411072, NULL, '\x1a2a06ede6ddc4db1813fb02c7ce03fe7fbdf6aa056e2572e0db485f1e9f3414'),
	('bd6bfc1e6c0dca5fe8d6e6483aecb24c', 0, 'onnx', 90, 19.15625, 19.25, 0, 39.921875, 109.78871154785156, 0.3276279866695404, NULL, '\x88f800037b0ecdec2011a5365ff6780bc0e437f93cf4b0f8c3f15e0e9c0de0d1'),
	('ee4454aff28aa63fd60fc516012a680a', 0, 'onnx', 0, 8.40625, 7.75, 19.5625, 24.59375, 145.2898406982422, 0.4058094620704651, NULL, '\x3d57ac48ce085637973fe78c62ccf943d3e2a3a724a968d36942c16a5ef12e52'),
	('04e6057dab1dd3fac9f3f9a25975d3de', 0, 'onnx', 150, 5.265625, 4.75, 16.390625, 32.53125, 118.65715026855469, 0.3033141493797302, NULL, '\x924be04af01878197c054e04cf06fb83f9e61f721f37a32661c429648931c932'),
	('8fd2c4c874cc18a7eb0f0f101bf30ab7', 0, 'onnx', 270, 7.28125, 7.249999999999999, 34.09375, 14.124999999999998, 132.8622589111328, 0.34111297130584717, NULL, '\x103e0422c65fe36f71df28480804d703d70f345a2d1da916834398688ceb0fdf'),
	('902f43cd149d4eb04514c2b8c0e42208', 0, 'onnx', 0, 15.90625, 15.25, 12.078125, 26.5, 118.4507064819336, 0.3965868055820465, NULL, '\x9ae1a611e590e5825da63db2723062200f8d0d5f3150a0024ad58d55c02840a8'),
	('902f43cd149d4eb04514c2b8c0e42208', 1, 'onnx', 90, 24.59375, 24.5, 0, 37.203125, 94.19812774658203, 0.2850619852542877, NULL, '\x1f9928bee645d70343ffe26ef20192c1b26637668d95601860f897af7502697c'),
	('902f43cd149d4eb04514c2b8c0e42208', 2, 'onnx', 180, 15.84375, 15.25, 10.375, 28.671875000000004, 117.2544937133789, 0.3979855179786682, NULL, '\x196607a246934e97d78895a4238525d54560f854ba555e550ab1a1f154e1baad'),
	('902f43cd149d4eb04514c2b8c0e42208', 3, 'onnx', 270, 20.40625, 20.75, 0, 38.875, 99.20886993408203, 0.3341010808944702, NULL, '\x4a7ad6dfd7f275065615d2d513823f0af0ad4e85fd2eb17a87c33f52f17a018f'),
	('adc26b62941b77ac8b8371dec17201c2', 0, 'onnx', 180, 11.921875, 10.75, 12.765625, 30.234375000000004, 91.6244125366211, 0.3782632648944855, NULL, '\x19368e70e65de20f3742f7c48cccbc0a0ef07efc78198793a703a93c33c9464b'),
	('df8a695a1a561ae8cd5190c8e4ebaa1f', 0, 'onnx', 0, 4.015625, 4, 17, 33.046875, 101.57843780517578, 0.39991652965545654, NULL, '\x2d5a8a9f8b95cdd06dd692d6d294d5b465b6e4e59ae559646934fa299ec01dc0'),
	('df8a695a1a561ae8cd5190c8e4ebaa1f', 1, 'onnx', 90, 0, 0, 0, 61.328125, 121.55484008789062, 0.4110843241214752, NULL, '\x9ace645a0aab9aa46d302d2381a56bc4acc9c1af314c71c46aa111614178e768'),
	('df8a695a1a561ae8cd5190c8e4ebaa1f', 2, 'onnx', 180, 0.3125, 0.25, 12.21875, 45.140625, 104.21742248535156, 0.43072184920310974, NULL, '\x6ce3e23792760746ea0eca9f3ae3f0e32cc334bcc6b5c6772129b33bde3b270b'),
	('df8a695a1a561ae8cd5190c8e4ebaa1f', 3, 'onnx', 270, 1.828125, 1.7500000000000002, 19.734375, 32.1875, 94.69496154785156, 0.43605467677116394, NULL, '\xbe843248526bd9b7c5b3c46b4449ac41f954d9340b34b66dd6694c382a28cade'),
	('e2978fde6e6d2c5f5f743afd80727137', 0, 'onnx', 30, 0, 0, 38.078125, 13.296875, 128.03843688964844, 0.32969337701797485, NULL, '\x00af4df84be83241b515c9b745de5a4b305535f49e96ca2d6b25379380abf065'),
	('1ff0f10462888d4c28c3ce850b322528', 0, 'onnx', 0, 7.21875, 7.5, 18.53125, 28.15625, 105.26140594482422, 0.42657470703125, NULL, '\x1a150216e78ae38a7b80dba0dfe196a6b4aa75ba6cb98555b967f9625bc2d4ee'),
	('1ff0f10462888d4c28c3ce850b322528', 1, 'onnx', 90, 0, 0, 0, 59.95312499999999, 96.98089599609375, 0.3624618649482727, NULL, '\xb0f4b0951094f0a47118294a5ce27be20f7b0c49c608961b8b0fc640af634fe5'),
	('1ff0f10462888d4c28c3ce850b322528', 2, 'onnx', 180, 2.390625, 2, 47.8125, 1, 139.9227752685547, 0.39231452345848083, NULL, '\x99c6b62c92c9c88648f37e6e367c60c959b67ff0262506da800988b6ad4070ad'),
	('1ff0f10462888d4c28c3ce850b322528', 3, 'onnx', 270, 25.421875, 25, 3.109375, 27.34375, 80.64331817626953, 0.4441566467285156, NULL, '\x7f6d0b420ba01ba5f7bbf402fc00fc497fdb3fd398545afce43fb41910016cab'),
	('49089df641f032340163dd824ac19a5c', 0, 'onnx', 0, 2.6875, 2.5, 10.515625, 42.3125, 97.43331909179688, 0.44948071241378784, NULL, '\x82df3ffce43584277de0e18017bf3dffc1e807fc3cff21efcf085c3c39fe079f'),
	('49089df641f032340163dd824ac19a5c', 1, 'onnx', 90, 0, 0, 10.140625, 45.46875, 107.44789123535156, 0.3833024203777313, NULL, '\x369b2d992d89e1290f6d386d75c95e1b48724f8678b45ad64a965ab5daa14abe'),
	('49089df641f032340163dd824ac19a5c', 2, 'onnx', 180, 4.09375, 4, 16.890625, 33.84375, 119.60366821289062, 0.31255027651786804, NULL, '\xa4b4c5b5e1a5f0f6f8f0ccf8dc71f035fb0e7b4cbe41864167986bda524ad94b'),
	('49089df641f032340163dd824ac19a5c', 3, 'onnx', 270, 0.125, 0, 12.812499999999998, 43.84375, 119.05500030517578, 0.4566715657711029, NULL, '\x19d1c5c5e2ea92f858ba4aaad2765555a4c9914f693734d1974dad3d6bbf81cb'),
	('571a18b87ff1bab06d8de3f1f980d728', 0, 'onnx', 0, 4.203125, 3.5000000000000004, 16.640625, 33.875, 95.94054412841797, 0.4212230443954468, NULL, '\x90f006e22672e39c699d79ef7867386c784d630d03198cf34c72a34a967e76bc'),
	('571a18b87ff1bab06d8de3f1f980d728', 1, 'onnx', 90, 3.5312499999999996, 3.25, 14.249999999999998, 36.828125, 113.24882507324219, 0.5116182565689087, NULL, '\x1912a22cc34979d8b9f894edc659e39a3bbbb87b5473633315bd5ecfcac6a154'),
	('571a18b87ff1bab06d8de3f1f980d728', 2, 'onnx', 180, 0, 0, 0, 62.328125, 115.93187713623047, 0.4308062195777893, NULL, '\xe2f8388212dfc73d7d003502d71946243c06e51bc6ff2ae1f669c7fd6d62e629'),
	('571a18b87ff1bab06d8de3f1f980d728', 3, 'onnx', 270, 0.171875, 0, 12.09375, 43.109375, 94.90843963623047, 0.47665485739707947, NULL, '\x3980af15cc49486a7f7aefcf4f897d9299de01d9fc68f0701b36227fe6ee8e84'),
	('7d9720405c3887719c4853de346c6527', 0, 'onnx', 0, 13.875000000000002, 14.249999999999998, 14.374999999999998, 25.28125, 97.77874755859375, 0.5443968772888184, NULL, '\x31aedc9b48c9a246b367691328c312c01225bd35be98dfe856aca297a5a87de0'),
	('7d9720405c3887719c4853de346c6527', 1, 'onnx', 90, 2.25, 2.5, 14.906249999999998, 37.078125, 125.6162109375, 0.3976711928844452, NULL, '\xfd7dcef24e2a210bf9885aa28f77173dea3840b015b7af75d07ca0547bc15eab'),
	('7d9720405c3887719c4853de346c6527', 2, 'onnx', 180, 5.171875, 4.75, 18.71875, 31.859375, 126.74491882324219, 0.40387287735939026, NULL, '\xbb494e1356b3d0ac21f44856843ee82c780539018d21a5a9f7c891f8abb4eef6'),
	('7d9720405c3887719c4853de346c6527', 3, 'onnx', 270, 11.84375, 11.5, 12.71875, 30.562499999999996, 91.59476470947266, 0.45061194896698, NULL, '\x19368e70e60de20f37c2f7c48cccbe080ef07efc781997d1a793a93c33e9464b'),
	('a17bda305bcdb9cad595845d2fd4cfc4', 0, 'onnx', 0, 0, 0, 9.78125, 47.296875, 108.38468933105469, 0.54215008020401, NULL, '\x1a2a166de6ddc4db181bfb82c7c603fe7ebdf6a8056e257ae0db485f1e9e3416'),
	('a17bda305bcdb9cad595845d2fd4cfc4', 1, 'onnx', 90, 0, 0, 0, 65.171875, 100.00855255126953, 0.3206980526447296, NULL, '\x67fc2a2b35b2d5383253337931b833b8cc05cc47d48623aaac8fcccdda54dc04'),
	('a17bda305bcdb9cad595845d2fd4cfc4', 2, 'onnx', 180, 0, 0, 10.328125, 43.796875, 104.51136779785156, 0.44437652826309204, NULL, '\x169465f0e5fb1a3f7bb0c3ecc16f006b1228c02bc40b3e0b3d03c543c542b070'),
	('a17bda305bcdb9cad595845d2fd4cfc4', 3, 'onnx', 270, 0, 0, 0, 61.421875, 101.27035522460938, 0.3958577811717987, NULL, '\xe9ffefff000059ccfeff8052d0dd50cd4ce26d7a543b9231ab30e93e45ef4de1'),
	('d36d710ab69e94f3cb1bb9b00d9b454c', 0, 'onnx', 0, 13.515625, 12.75, 11.96875, 29.046875, 121.38472747802734, 0.42638692259788513, NULL, '\x35c62ce6e125c109790d396f62e6065b7d597f79a3f603ae400fe803d081e086'),
	('d36d710ab69e94f3cb1bb9b00d9b454c', 1, 'onnx', 90, 21.828125, 21.5, 0, 39.4375, 94.95730590820312, 0.3177434504032135, NULL, '\x3f37494d00dcc63cdf00e6c3d7fc97beb6cfbecd933063f347839400ea786bea'),
	('d36d710ab69e94f3cb1bb9b00d9b454c', 2, 'onnx', 180, 17.546875, 18, 11.03125, 26.937499999999996, 117.06808471679688, 0.41097360849380493, NULL, '\x3a490e7d4c24cc20957db55f070a2f02eb55e29fa0aa148a5aaaeb86e542618a'),
	('d36d710ab69e94f3cb1bb9b00d9b454c', 3, 'onnx', 270, 21.59375, 21.75, 0, 37.265625, 98.54457092285156, 0.3864611089229584, NULL, '\x5aa7d4a2f785ea797d7ad5a2963db035c5534158405b81e387a834ada1e387e8'),
	('fa0a093e3e6614efe32b64f978230ed5', 0, 'onnx', 0, 2.84375, 2.5, 17.6875, 33.28125, 131.13311767578125, 0.36785098910331726, NULL, '\x2e3358ce4a8cc25b1624f4b321af011cd443e0046f127fe7dfd403ebfbf57978'),
	('fa0a093e3e6614efe32b64f978230ed5', 1, 'onnx', 90, 0.53125, 0.25, 19.65625, 32.859375, 133.58847045898438, 0.3886968195438385, NULL, '\x33997d998dcc8c6cfa46c2930c9b7caac5671545b1f9b2926ab729d4b50d177d'),
	('fa0a093e3e6614efe32b64f978230ed5', 2, 'onnx', 180, 0, 0, 18.0625, 37.140625, 128.77398681640625, 0.33445078134536743, NULL, '\xe4b5a6e435c4318c318c35cc3fcee40fc42bcfe1ce43e9477a57cad4ead4d01d'),
	('fa0a093e3e6614efe32b64f978230ed5', 3, 'onnx', 270, 0.578125, 0.75, 18.703125, 36, 130.42613220214844, 0.40664875507354736, NULL, '\x9910d933e666fee45df96feba7f7a3f529e910a9102f5111b1c0b0c24460f7b8'),
	('2fe218573e848cf9dff6896527d43574', 0, 'onnx', 120, 22.71875, 22, 25.203125, 6.734374999999999, 115.14347839355469, 0.38809171319007874, NULL, '\x9335ea652a6d558c5c9aa651e24369125dbc88b7a24376e93f9414be8ebaef51'),
	('6a1972737e043d5945bb669972c9a117', 0, 'onnx', 0, 2.3125, 1.5, 38.453125, 14.15625, 137.66543579101562, 0.37598341703414917, NULL, '\x2a556e70ee1ce61fbb8727b10e394b09f3c110db2c3fc578c3a810443cafbf95'),
	('704e43afccd2fc62119f66ba86c545e5', 0, 'onnx', 0, 47.65625, 47.75, 19.6875, 0, 104.49296569824219, 0.37354177236557007, NULL, '\x76733b7f9b719883dc81fc90bf54bf6cd6edd4894c00ac409e6e17eff6b7a836'),
	('704e43afccd2fc62119f66ba86c545e5', 1, 'onnx', 90, 22.28125, 21.25, 36, 7.140625, 133.39503479003906, 0.3793318569660187, NULL, '\xab94e251a061a9dc1fdcbf53e12140c6564e97bf97b9e4b060ceda2d8f3f26b1'),
	('704e43afccd2fc62119f66ba86c545e5', 2, 'onnx', 180, 69.09375, 67.25, 9.4375, 9.265625, 94.00398254394531, 0.34077584743499756, NULL, '\x4cb6574f16e996a8a514e135eca77faa7f699f59025fe052ca105e005fa42db6'),
	('704e43afccd2fc62119f66ba86c545e5', 3, 'onnx', 270, 32, 32.5, 30.859375, 1.515625, 120.4702377319336, 0.34668123722076416, NULL, '\xb41061f64bee5f691a090a0acba6f3f6f2f106ff9e24f907e5ed25fd1d7e1900'),
	('9dddac45c9a3707fde6c848cd7057ebc', 0, 'onnx', 40, 4.140625, 4, 40.453125, 10.078125, 125.23808288574219, 0.3750532865524292, NULL, '\x11aadf01fe03b58f12ac09754429ea97754372a58b7a5d792a96a02b55c54ae9'),
	('35daf20d87071388ac873b9464563aed', 0, 'onnx', 180, 21.125, 19.75, 27.421875, 5.65625, 115.37590026855469, 0.4109267294406891, NULL, '\xa5adc72a7f037a4921e801be8637c60bfada39f03f60e623ca9d195db52ba2a2'),
	('a9f33d6ad2a59a14240821433031ea46', 0, 'onnx', 0, 24.921875, 23.75, 27.84375, 4.96875, 124.89140319824219, 0.3154420852661133, NULL, '\x1e6218c0c38fc33e4f180e1a489fd3ccf31ca21c28cf5cc651a6a73abd193c51'),
	('bd0abba3c3191f92e7df097d857be250', 0, 'onnx', 270, 34.796875, 32.5, 13.515625, 11.234375, 104.93449401855469, 0.29832249879837036, NULL, '\x3332e86659cdd68dc67639972bd764ccdb3cce3326c690a9d92d67bec3b9a845'),
	('d4eb6ce1accab68d2fbb0bfb9f53db40', 0, 'onnx', 90, 25.453125, 27, 34.140625, 6.96875, 122.89277648925781, 0.3261077105998993, NULL, '\x81ed3f227e125bdb89cd83efb7337d334ddc40dec24be203f600f4a4a8e4804b'),
	('e9881c352d1d72cc6a3cf735e70fc3ff', 0, 'onnx', 180, 32.453125, 32.25, 9.890625, 13.593749999999998, 105.1099624633789, 0.36322590708732605, NULL, '\xb2db3cc44ec664b6613b79357284abc88da896d20e03853d811a773d7512efe7'),
	('f353e3e936f97b10b5aac42465f4bca5', 0, 'onnx', 270, 16.515625, 16.25, 0, 38.484375, 100.6264877319336, 0.33621683716773987, NULL, '\x711c9e3af1c50e35104e339ace231fa4819b973ac3a78f441ccb73f8ce0770e0'),
	('f4c567f5d0c7bdcf17bf745f7a6b83a1', 0, 'onnx', 0, 28.296875, 27.750000000000004, 18.171875, 8, 101.05374908447266, 0.3267171382904053, NULL, '\xd980ea20362333bf413794069a02656061b51b4e962ee4506120b28d9aee5d7f'),
	('fcb0832041707d0292bab343e9b8c289', 0, 'onnx', 90, 46.40625, 45.25, 5.109375, 13.265625, 83.93023681640625, 0.32257080078125, NULL, '\x87908f55cf47e5ae71a8399c9bd64d676465a0b19af8c1b217ea191cd99df1fd'),
	('545e7c2cf5fdaac6e9cbdfe58ace3b82', 0, 'onnx', 0, 34.515625, 33.25, 24.90625, 1.7656249999999998, 120.28617095947266, 0.37146803736686707, NULL, '\x3d0ff20f424f41c3c9f058f034f052f86b6aadac9493a30ba217f046e9484ed5'),
	('545e7c2cf5fdaac6e9cbdfe58ace3b82', 1, 'onnx', 90, 6.281249999999999, 6.25, 20.625, 27.703125, 121.14668273925781, 0.42504745721817017, NULL, '\x80d6e633e632fc883d8c3f37076107e000cc00dfec17e01719f2ff00c02cc7fc'),
	('545e7c2cf5fdaac6e9cbdfe58ace3b82', 2, 'onnx', 180, 0.140625, 0, 0, 62.18749999999999, 91.78703308105469, 0.37548908591270447, NULL, '\x33e96026cdb639cce5314c2e69c9e5c9642a9b34ebc866d39335886e741b4db4'),
	('545e7c2cf5fdaac6e9cbdfe58ace3b82', 3, 'onnx', 270, 9.15625, 9.25, 21.78125, 22.640625, 112.06703186035156, 0.41577714681625366, NULL, '\x38704cc854ad533f9333b4ca2d4ca95d8bb7d2b5a2cd2e8e4cbbad02d7085ad0'),
	('99408bfd62cd8aede66fc0f96b5ba621', 0, 'onnx', 0, 0, 0, 6.937500000000001, 48.421875, 95.77898406982422, 0.4421192705631256, NULL, '\x12ae399aa99b954f592ca88d9babfd2b64455f55ec2a22ebcf43e89121f55726'),
	('99408bfd62cd8aede66fc0f96b5ba621', 1, 'onnx', 90, 0, 0, 0, 59.62499999999999, 98.67144775390625, 0.24544432759284973, NULL, '\x837adb876484a07acd874605d274da548b8f998f19be1ffb7bfe81f03fe97939'),
	('99408bfd62cd8aede66fc0f96b5ba621', 2, 'onnx', 180, 0, 0, 9.75, 45.4375, 97.00117492675781, 0.4015798568725586, NULL, '\x3631568f4ccec820c92e554fc74484510053499fc601bf413f09ce89c6c069fa'),
	('99408bfd62cd8aede66fc0f96b5ba621', 3, 'onnx', 270, 0, 0, 4.375, 56.09375, 84.75562286376953, 0.330696165561676, NULL, '\xd68fde602d71b6d950e4a860b79c00b7a86073d86ab7e31e75acca71cc2e7dad'),
	('d010485e6c19b629f6f04e1c3679d651', 0, 'onnx', 0, 3.8906250000000004, 2.75, 42.328125, 4.75, 120.56558227539062, 0.49363577365875244, NULL, '\x6bdb5266716e2dda0a9bd281d52cb6362eb70da994a1f206605f2da19fa1d28a'),
	('d010485e6c19b629f6f04e1c3679d651', 1, 'onnx', 90, 0.375, 0, 23.359375, 28.71875, 110.14937591552734, 0.48202866315841675, NULL, '\xd5a1a66a365c6755e9b7ddaa4d550755d71d756884ea975bac2a603dc0beda0a'),
	('d010485e6c19b629f6f04e1c3679d651', 2, 'onnx', 180, 0, 0, 0, 60.78125, 118.81539154052734, 0.32635068893432617, NULL, '\xa0da0f8318ffe0ffff010d0080dff8dfd12797a390f517a5d520753e5e3c03e1'),
	('d010485e6c19b629f6f04e1c3679d651', 3, 'onnx', 270, 2.46875, 2.25, 22.921875, 27.015625, 103.69625091552734, 0.5966387987136841, NULL, '\x188d6266bf77ce28e319d6dd1ceb288b119cf8806d83977293726aa1041df97c'),
	('d1aa353b82c741a2ae820d18e876b72c', 0, 'onnx', 0, 0, 0, 22.859375, 32.265625, 126.91613006591797, 0.3389092981815338, NULL, '\x80ff6e187e90a9e7d1a75ac377a992d591a1af512a6bcaf7caaa16ad3caea5bb'),
	('d1aa353b82c741a2ae820d18e876b72c', 1, 'onnx', 90, 0, 0, 8.484375, 50.65625, 100.4076156616211, 0.3428753614425659, NULL, '\x691655ac7cb209646db4a0a5ac56fd29c2d25b52d21763fd388217be364000ae'),
	('d1aa353b82c741a2ae820d18e876b72c', 2, 'onnx', 180, 0.921875, 1, 24.28125, 27.390625, 138.29324340820312, 0.30522972345352173, NULL, '\xa266c59bc87d69a7625933e2081bc9e9ce969d68be07755a48a0815e95a88057'),
	('d1aa353b82c741a2ae820d18e876b72c', 3, 'onnx', 270, 0, 0, 5.375, 51.0625, 98.81285095214844, 0.4048176407814026, NULL, '\xc1e3c1430c3d3c6dfe1c0c0033c8c1c1e171f1c8340ee3cf3fd6f3c01df46dfc'),
	('d7cfe0286bfefc1e01e44c8236cea2a4', 0, 'onnx', 0, 0.09375, 0, 13.093750000000002, 42.171875, 110.36187744140625, 0.36028385162353516, NULL, '\x9f2d078167c363c211c369e240f2423069b079e448e642687f38ffbf4dfe43fe'),
	('d7cfe0286bfefc1e01e44c8236cea2a4', 1, 'onnx', 90, 0.046875, 0, 14.390625000000002, 40.59375, 111.72335815429688, 0.3918449878692627, NULL, '\x3cde9cb2cc31cf11ba39d20cc58ce516a992f197d3c5daefcaebe1b3f51ab443'),
	('d7cfe0286bfefc1e01e44c8236cea2a4', 2, 'onnx', 180, 0, 0, 16.328125, 41.125, 123.82543182373047, 0.3738674521446228, NULL, '\x27367a075a7146f8a681bd87e978ab78830642de14bd352d552cd9caf902ee50'),
	('d7cfe0286bfefc1e01e44c8236cea2a4', 3, 'onnx', 270, 0, 0, 19.9375, 34.609375, 125.26085662841797, 0.379425048828125, NULL, '\xb12eecc9eec1cff30372037a284db84e70467e42fed2a7b287b645ba55a95428'),
	('db9b577ec9aa76ac8bb52f8136baaeb4', 0, 'onnx', 0, 0, 0, 0, 63.03125000000001, 105.611328125, 0.3571717143058777, NULL, '\x75abca544cd3cdbbe2647bd0ddbbc5a9b6e0baf04a47320f335ce24faa4f2ad2'),
	('db9b577ec9aa76ac8bb52f8136baaeb4', 1, 'onnx', 90, 0.296875, 0.25, 16.421875, 39.046875, 124.7650375366211, 0.4766022861003876, NULL, '\x3bf424436498c5bc992718670dfd0dfe66036803e834e064518aba8be4436343'),
	('db9b577ec9aa76ac8bb52f8136baaeb4', 2, 'onnx', 180, 0, 0, 0, 61.21875, 89.02312469482422, 0.4305803179740906, NULL, '\xd9ef9d4b76d4ba944d6b566bb295aac58f69f9af30a78c67794600900c603d30'),
	('db9b577ec9aa76ac8bb52f8136baaeb4', 3, 'onnx', 270, 0, 0, 9.828125, 45.09375, 105.29906463623047, 0.41500768065452576, NULL, '\x36b569bcc92c056f327be2ff481f0016b03ef07ffd0f3e011783cf8be9f371f0'),
	('f2a2c977250bb27f9530d15e4ac68064', 0, 'onnx', 0, 0, 0, 31.78125, 20.296875, 129.95980834960938, 0.5066279172897339, NULL, '\x31ec680a4ef81f03d1f0c4473c7cb381c53e0ee3381ec2b8538f7c88a01785fe'),
	('f2a2c977250bb27f9530d15e4ac68064', 1, 'onnx', 90, 0, 0, 7.109375, 53.234375, 103.77664184570312, 0.36781951785087585, NULL, '\xb50f92e4b2e9b4bbb8b4b2f4b479f57328a40a8d0f0b0d2fe5ade56ccd694d0f'),
	('f2a2c977250bb27f9530d15e4ac68064', 2, 'onnx', 180, 0.0625, 0, 11.875, 42.65625, 108.25894165039062, 0.41037359833717346, NULL, '\xb98a5f4e2ed5161951a8efc40684156af5a9aed6150b013f813a8215de00fa01'),
	('f2a2c977250bb27f9530d15e4ac68064', 3, 'onnx', 270, 0, 0, 33.28125, 17.96875, 140.4962921142578, 0.45713093876838684, NULL, '\x0bc4c35cf43bf9e242e4be313c4b4bcecbb13ce710fe8538fa2d7907044a3e80'),
	('297a23ebb36d431ec268d72dc0c4c6c3', 0, 'onnx', 160, 36.421875, 35.75, 19.4375, 9.984375, 97.18281555175781, 0.37984490394592285, NULL, '\x5a15897e23fe21d6a18011881ea526f6656f0d239a1b4bd4e7a6c6a712c391c8'),
	('46a83952f097b1dd54ce431e775b67af', 0, 'onnx', 200, 8.421875, 8.25, 40.140625, 5.1875, 132.50262451171875, 0.3106030523777008, NULL, '\x77797dd67cd6822b17293fbda9d6a0d6f628772909dd88d7aae677785629c93d'),
	('6f3263f6bfb0a69d4b820eb6b29fc3ef', 0, 'onnx', 280, 12.15625, 11.25, 30.796875, 15.125, 122.86152648925781, 0.2621992230415344, NULL, '\x355acc06cfe643f1311b388788664df4635ab32d17865dcb2ca4b0785a796c18'),
	('cead1b8129320a0debfc12df5b8f5fd4', 0, 'onnx', 240, 6.812500000000001, 6.25, 42.578125, 6.406249999999999, 142.7920379638672, 0.3267923593521118, NULL, '\xa18ed43bd2453b34350a49184851b6a4bcceabdac493d6ac3b0c29d7adf3d22b');


--
-- Data for Name: work; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.work VALUES
	(4, 'aggregate', 0, NULL, 0, 0, 1799081224.164908, 0, NULL),
	(5, 'aggregate', 0, NULL, 0, 0, 1799081227.027906, 0, NULL),
	(5, 'infer', 40, 7224385547058711889, 1, 0, 0, 1799081197.80505, NULL),
	(5, 'infer', 41, 7224385547058711889, 1, 0, 0, 1799081197.80505, NULL),
	(5, 'infer', 42, 758200325577600717, 1, 0, 0, 1799081197.80505, NULL),
	(5, 'infer', 43, 758200325577600717, 1, 0, 0, 1799081197.80505, NULL),
	(4, 'fetch', 39, NULL, 0, 0, 0, 0, NULL);


--
-- Name: captures_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.captures_id_seq', 43, true);


--
-- Name: jobs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.jobs_id_seq', 5, true);


--
-- Name: area_results area_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.area_results
    ADD CONSTRAINT area_results_pkey PRIMARY KEY (job_id, level, key);


--
-- Name: buffer_results buffer_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.buffer_results
    ADD CONSTRAINT buffer_results_pkey PRIMARY KEY (job_id, home, radius_m);


--
-- Name: captures captures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.captures
    ADD CONSTRAINT captures_pkey PRIMARY KEY (id);


--
-- Name: claims claims_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (token);


--
-- Name: districts districts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.districts
    ADD CONSTRAINT districts_pkey PRIMARY KEY (job_id, key);


--
-- Name: downloads downloads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.downloads
    ADD CONSTRAINT downloads_pkey PRIMARY KEY (provider, locator);


--
-- Name: greenview_schema greenview_schema_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.greenview_schema
    ADD CONSTRAINT greenview_schema_pkc PRIMARY KEY (version_num);


--
-- Name: holds holds_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (job_id, stage);


--
-- Name: home_results home_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.home_results
    ADD CONSTRAINT home_results_pkey PRIMARY KEY (job_id, "position");


--
-- Name: homes homes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.homes
    ADD CONSTRAINT homes_pkey PRIMARY KEY (job_id, "position");


--
-- Name: images images_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (capture_id, "position");


--
-- Name: jobs jobs_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_name_key UNIQUE (name);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);


--
-- Name: measurements measurements_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.measurements
    ADD CONSTRAINT measurements_pkey PRIMARY KEY (result);


--
-- Name: points points_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.points
    ADD CONSTRAINT points_pkey PRIMARY KEY (job_id, "position");


--
-- Name: processes processes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.processes
    ADD CONSTRAINT processes_pkey PRIMARY KEY (name);


--
-- Name: rate_limits rate_limits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (provider);


--
-- Name: street_results street_results_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.street_results
    ADD CONSTRAINT street_results_pkey PRIMARY KEY (job_id, "position");


--
-- Name: streets streets_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.streets
    ADD CONSTRAINT streets_pkey PRIMARY KEY (job_id, "position");


--
-- Name: summaries summaries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.summaries
    ADD CONSTRAINT summaries_pkey PRIMARY KEY (job_id);


--
-- Name: unplaced_points unplaced_points_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.unplaced_points
    ADD CONSTRAINT unplaced_points_pkey PRIMARY KEY (job_id, key);


--
-- Name: views views_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.views
    ADD CONSTRAINT views_pkey PRIMARY KEY (result, "position");


--
-- Name: work work_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.work
    ADD CONSTRAINT work_pkey PRIMARY KEY (job_id, stage, subject);


--
-- Name: captures_by_key; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX captures_by_key ON public.captures USING btree (job_id, key);


--
-- Name: area_results area_results_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.area_results
    ADD CONSTRAINT area_results_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: buffer_results buffer_results_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.buffer_results
    ADD CONSTRAINT buffer_results_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: captures captures_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.captures
    ADD CONSTRAINT captures_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: claims claims_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: districts districts_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.districts
    ADD CONSTRAINT districts_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: holds holds_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: home_results home_results_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.home_results
    ADD CONSTRAINT home_results_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: homes homes_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.homes
    ADD CONSTRAINT homes_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: images images_capture_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_capture_id_fkey FOREIGN KEY (capture_id) REFERENCES public.captures(id) ON DELETE CASCADE;


--
-- Name: points points_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.points
    ADD CONSTRAINT points_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: street_results street_results_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.street_results
    ADD CONSTRAINT street_results_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: streets streets_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.streets
    ADD CONSTRAINT streets_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: summaries summaries_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.summaries
    ADD CONSTRAINT summaries_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: unplaced_points unplaced_points_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.unplaced_points
    ADD CONSTRAINT unplaced_points_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: work work_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.work
    ADD CONSTRAINT work_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict p8oLUhKFzxcu0Sx76XtxYbu4CTvtdvZ6iaqheV9VMfKsxZyFlNECuQppRo9EnGZ

