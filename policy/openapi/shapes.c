/* An operation's path as rules, each of which has at most one {name} in a segment. */
#include "policy/base/text.h"
#include "policy/openapi/importer.h"

enum {
    MAX_PATHS = 100,
    MAX_PATH_SIZE = 8192,
};

/* Literal text, or a template. */
struct piece {
    struct slice text;
    bool is_template;
    struct slice_list choices; /* escaped; none for any value */
    bool is_spelled_out;       /* in a path for each choice */
};

struct shape {
    struct importer *importer;
    struct offer *offer;
    struct piece *pieces;
    size_t piece_count;
    size_t path_count;
};

struct slice shapes_escape(struct slice text, struct arena *arena)
{
    SCOPED(buffer_release) struct buffer escaped = {0};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || byte > '~' || slice_has_byte(S("%{}*?#/"), (char)byte))
            buffer_format(&escaped, "%%%02X", byte);
        else
            buffer_append(&escaped, slice_make(&byte, 1));
    }
    return arena_copy(arena, buffer_view(&escaped));
}

static void skip(struct shape *shape, struct slice name, const char *cause)
{
    offer_skip(shape->importer, shape->offer, "`{%s}` %s", text_quote(shape->importer->arena, name),
               cause);
}

static struct slice_list read_choices(struct shape *shape, struct slice name)
{
    struct importer *importer = shape->importer;
    const struct node *parameter = table_get(&importer->path_inputs, name);
    struct slice style = description_text(&importer->description, parameter, "style");
    if (style.size && !slice_equals(style, S("simple")))
        skip(shape, name, "has a style other than `simple`, which no rule can say");
    struct values values = values_of(&importer->description, parameter);
    struct slice_list choices = {0};
    for (size_t i = 0; values.is_closed && i < values.choices.count; i++) {
        struct slice choice = values.choices.items[i];
        if (slice_has_byte(choice, '/'))
            skip(shape, name, "has a value with a slash, which no rule can say");
        if (choice.size)
            slice_list_add(&choices, importer->arena, shapes_escape(choice, importer->arena));
    }
    if (values.is_closed && choices.count == 0)
        skip(shape, name, "has no usable value");
    return texts_distinct(choices, importer->arena);
}

static struct piece read_template(struct shape *shape, struct slice written)
{
    /* Gateways and routers have their own marks for "the rest of the path". */
    struct slice name = written;
    while (name.size && slice_has_byte(S("+*"), name.data[0]))
        name = slice_skip(name, 1);
    while (name.size && slice_has_byte(S("+*"), name.data[name.size - 1]))
        name.size--;
    if (name.size < written.size)
        importer_note(shape->importer, &shape->offer->notes, "`{%s}` matches one segment only.",
                      text_quote(shape->importer->arena, name));
    name = arena_copy(shape->importer->arena, name);
    if (name.size == 0 || name.data[0] == '.' || strpbrk(name.data, "{?#/=,;&*%\\"))
        skip(shape, written, "is no plain template");
    return (struct piece){name, true, read_choices(shape, name)};
}

static void add_piece(struct shape *shape, struct piece piece)
{
    shape->pieces =
        arena_grow(shape->importer->arena, shape->pieces, shape->piece_count, sizeof piece);
    shape->pieces[shape->piece_count++] = piece;
}

/* Of two templates in a segment, one must give way to its choices. Returns the other. */
static size_t spell_one_out(struct shape *shape, size_t first, size_t second)
{
    size_t first_count = shape->pieces[first].choices.count;
    size_t second_count = shape->pieces[second].choices.count;
    bool keeps_first = first_count == 0 || (second_count && second_count < first_count);
    struct piece *piece = &shape->pieces[keeps_first ? second : first];
    piece->is_spelled_out = true;
    shape->path_count = MIN(shape->path_count * piece->choices.count, MAX_PATHS + 1);
    if (piece->choices.count == 0)
        skip(shape, piece->text, "is a second open template in one segment, which no rule can say");
    else if (shape->path_count > MAX_PATHS)
        skip(shape, piece->text, "shares its segment, and has too many values to spell out");
    return keeps_first ? first : second;
}

static void read_pieces(struct shape *shape, struct slice path)
{
    size_t kept = 0; /* the template in this segment; the first piece is none */
    while (path.size && path.data[0] != '?') {
        struct slice literal = slice_take(path, strcspn(path.data, "{?"));
        path = slice_skip(path, literal.size);
        add_piece(shape, (struct piece){literal});
        if (slice_has_byte(literal, '*'))
            offer_skip(shape->importer, shape->offer, "a `*` in its path could mean anything");
        if (!slice_starts_with(path, S("{")))
            return;
        if (!slice_has_byte(path, '}'))
            offer_skip(shape->importer, shape->offer, "a `{` in its path is not closed");
        add_piece(shape, read_template(shape, slice_skip(slice_cut(&path, '}'), 1)));
        size_t last = shape->piece_count - 1;
        kept = kept && !slice_has_byte(literal, '/') ? spell_one_out(shape, kept, last) : last;
    }
}

void shapes_add_parameter(struct path_rule *rule, struct path_parameter parameter,
                          struct arena *arena)
{
    for (size_t i = 0; i < rule->parameter_count; i++) {
        if (slice_equals(rule->parameters[i].name, parameter.name))
            return;
    }
    struct path_parameter *parameters =
        arena_grow(arena, rule->parameters, rule->parameter_count, sizeof parameter);
    parameters[rule->parameter_count++] = parameter;
    rule->parameters = parameters;
}

/* The digits of `number` pick the choices that are spelled out. */
static struct path_rule make_rule(const struct shape *shape, size_t number)
{
    struct arena *arena = shape->importer->arena;
    struct path_rule rule = {0};
    struct slice_list parts = {0};
    for (size_t i = 0; i < shape->piece_count; i++) {
        const struct piece *piece = &shape->pieces[i];
        struct slice part = piece->text;
        if (piece->is_spelled_out) {
            part = piece->choices.items[number % piece->choices.count];
            number /= piece->choices.count;
        } else if (piece->is_template) {
            part = ARENA_CONCAT(arena, S("{"), piece->text, S("}"));
        }
        if (piece->choices.count && !piece->is_spelled_out)
            shapes_add_parameter(&rule, (struct path_parameter){piece->text, piece->choices},
                                 arena);
        slice_list_add(&parts, arena, part);
    }
    rule.text = arena_join(arena, parts, S(""));
    return rule;
}

static const char *find_fault(struct slice path)
{
    if (!slice_starts_with(path, S("/")))
        return "does not begin with a slash";
    if (slice_has_byte(path, '#'))
        return "has a `#`, and no rule can say what that stands for";
    return path.size > MAX_PATH_SIZE ? "is too long" : NULL;
}

void shapes_compile(struct importer *importer, struct offer *offer)
{
    struct shape shape = {importer, offer, .path_count = 1};
    struct slice path = ARENA_CONCAT(importer->arena, offer->base_path, offer->path->text);
    const char *fault = find_fault(offer->path->text);
    if (!header_is_valid_value(path))
        fault = "has a control character";
    else if (slice_has_byte(offer->base_path, '?'))
        fault = "begins with a query, from its server";
    if (fault)
        offer_skip(importer, offer, "its path %s", fault);
    else
        read_pieces(&shape, path);

    offer->paths = ARENA_NEW(importer->arena, struct path_rule, shape.path_count);
    for (; !offer->obstacle && offer->path_count < shape.path_count; offer->path_count++) {
        struct path_rule *rule = &offer->paths[offer->path_count];
        struct error error;
        *rule = make_rule(&shape, offer->path_count);
        if (!path_rule_compile(rule, importer->arena, &error))
            offer_skip(importer, offer, "%s", error.text);
        if (!description_charge(&importer->description, offer->path, rule->text.size / 4))
            return;
    }
}
