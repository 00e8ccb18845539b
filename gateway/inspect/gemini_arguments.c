#include "gateway/inspect/gemini_arguments.h"

#include "policy/base/json.h"
#include "policy/base/memory.h"
#include "policy/body/selector.h"

struct argument {
    yyjson_mut_val *value; /* null until it is set, and a string until the end */
    bool is_set, will_continue;
    struct slice_list pieces;
    struct argument *next_string;
};

/* The member or element of `parent`, which is made if it is new. NULL if there can be none. */
static struct argument *descend(struct partial_arguments *arguments, yyjson_mut_val *parent,
                                const struct step *step, struct arena *arena)
{
    uintptr_t place[] = {(uintptr_t)parent, step->key.size ? 0 : step->index};
    struct slice key = ARENA_CONCAT(arena, slice_make(place, sizeof place), step->key);
    struct argument *argument = table_get(&arguments->nodes, key);
    if (step->key.size ? !yyjson_mut_is_obj(parent) : !yyjson_mut_is_arr(parent))
        return NULL;
    if (argument || (!step->key.size && step->index != yyjson_mut_arr_size(parent)))
        return argument;

    argument = ARENA_NEW(arena, struct argument, 1);
    argument->value = memory_require(yyjson_mut_null(arguments->document));
    if (step->key.size)
        yyjson_mut_obj_add(parent, json_string(arguments->document, step->key), argument->value);
    else
        yyjson_mut_arr_append(parent, argument->value);
    table_put(&arguments->nodes, key, argument);
    return argument;
}

static struct argument *find(struct partial_arguments *arguments, struct slice path,
                             struct arena *arena)
{
    struct selector selector;
    struct error error;
    if (slice_has_byte(path, '\\') || !selector_parse(path, arena, &selector, &error) ||
        selector.count >= DOCUMENT_MAX_DEPTH)
        return NULL;
    struct argument *argument = NULL;
    for (size_t i = 0; i < selector.count; i++) {
        const struct step *step = &selector.steps[i];
        if (argument && !argument->is_set) {
            (step->key.size ? yyjson_mut_set_obj : yyjson_mut_set_arr)(argument->value);
            argument->is_set = true;
        }
        argument = descend(arguments, argument ? argument->value : json_root(arguments->document),
                           step, arena);
        if (!argument)
            break;
    }
    return argument;
}

static bool set_value(struct partial_arguments *arguments, struct argument *argument,
                      struct llm *llm, struct draft *draft, yyjson_val *piece)
{
    yyjson_val *string = llm_either(llm, piece, "stringValue", "string_value");
    yyjson_val *number = llm_either(llm, piece, "numberValue", "number_value");
    yyjson_val *truth = llm_either(llm, piece, "boolValue", "bool_value");
    if (!!string + !!number + !!truth > 1 || (argument->is_set && !argument->will_continue))
        return false;
    if (argument->is_set || string) {
        if (!argument->is_set) {
            argument->next_string = arguments->strings;
            arguments->strings = argument;
        }
        slice_list_add(&argument->pieces, llm_scratch(llm), document_string(string));
        argument->will_continue =
            yyjson_is_true(llm_either(llm, piece, "willContinue", "will_continue"));
        return !number && !truth && (!string || yyjson_is_str(string));
    }
    if (yyjson_is_num(number)) {
        struct slice digits = draft_write(draft, number, llm_scratch(llm));
        return yyjson_mut_set_raw(argument->value, digits.data, digits.size);
    }
    if (yyjson_is_bool(truth))
        return yyjson_mut_set_bool(argument->value, yyjson_get_bool(truth));
    return !number && !truth;
}

void partial_arguments_add(struct partial_arguments *arguments, struct llm *llm,
                           struct draft *draft, yyjson_val *piece)
{
    if (!arguments->document)
        arguments->document = json_create();
    struct slice path = document_string(llm_either(llm, piece, "jsonPath", "json_path"));
    struct argument *argument = find(arguments, path, llm_scratch(llm));
    if (argument && set_value(arguments, argument, llm, draft, piece))
        argument->is_set = true;
    else
        arguments->is_broken = true;
}

struct slice partial_arguments_finish(struct partial_arguments *arguments, struct arena *arena)
{
    struct slice json = S("{}");
    for (struct argument *string = arguments->strings; string; string = string->next_string) {
        struct slice text = arena_join(arena, string->pieces, S(""));
        if (!arguments->is_broken)
            yyjson_mut_set_strn(string->value, text.data, text.size);
    }
    if (arguments->document)
        json = json_finish(arguments->document, 0, arena);
    if (arguments->is_broken)
        json = S("");
    table_release(&arguments->nodes);
    *arguments = (struct partial_arguments){0};
    return json;
}
