// Every table of functions, in the order of the reference.
#include "function/function.h"

#define TABLES(X)                                                                                  \
    X("Comparisons", scorp_compare_functions)                                                      \
    X("Comparisons", scorp_choice_forms)                                                           \
    X("Numbers", scorp_arithmetic_functions)                                                       \
    X("Numbers", scorp_math_functions)                                                             \
    X("Text", scorp_text_functions)                                                                \
    X("Text", scorp_search_functions)                                                              \
    X("Text", scorp_unicode_functions)                                                             \
    X("Text", scorp_similarity_functions)                                                          \
    X("Text", scorp_format_functions)                                                              \
    X("Text", scorp_bar_functions)                                                                 \
    X("Text", scorp_text_forms)                                                                    \
    X("Patterns", scorp_like_functions)                                                            \
    X("Patterns", scorp_regex_functions)                                                           \
    X("Patterns", scorp_pattern_forms)                                                             \
    X("Hashes and encodings", scorp_encode_functions)                                              \
    X("URLs and addresses", scorp_network_functions)                                               \
    X("Dates and times", scorp_date_part_functions)                                                \
    X("Dates and times", scorp_date_arithmetic_functions)                                          \
    X("Dates and times", scorp_date_make_functions)                                                \
    X("Dates and times", scorp_time_format_functions)                                              \
    X("Dates and times", scorp_time_forms)                                                         \
    X("Lists", scorp_list_functions)                                                               \
    X("Lists", scorp_list_search_functions)                                                        \
    X("Lists", scorp_list_forms)                                                                   \
    X("Maps and structs", scorp_map_functions)                                                     \
    X("Maps and structs", scorp_map_forms)                                                         \
    X("JSON and VARIANT", scorp_json_extract_functions)                                            \
    X("JSON and VARIANT", scorp_json_make_functions)                                               \
    X("JSON and VARIANT", scorp_json_compare_functions)                                            \
    X("JSON and VARIANT", scorp_json_forms)                                                        \
    X("JSON and VARIANT", scorp_variant_functions)                                                 \
    X("Any value", scorp_scope_functions)                                                          \
    X("Any value", scorp_general_functions)                                                        \
    X("Aggregates", scorp_basic_aggregates)                                                        \
    X("Aggregates", scorp_pick_aggregates)                                                         \
    X("Aggregates", scorp_collecting_aggregates)                                                   \
    X("Aggregates", scorp_frequency_aggregates)                                                    \
    X("Aggregates", scorp_occurrence_functions)                                                    \
    X("Aggregates", scorp_aggregate_forms)                                                         \
    X("Statistics", scorp_statistical_aggregates)                                                  \
    X("Statistics", scorp_quantile_aggregates)                                                     \
    X("Statistics", scorp_shape_aggregates)                                                        \
    X("Statistics", scorp_statistical_forms)                                                       \
    X("Windows", scorp_window_functions)                                                           \
    X("Approximate aggregates", scorp_sketch_aggregates)                                           \
    X("JSON and VARIANT", scorp_variant_operators)

#define DECLARE(topic, rows) extern const ScorpFunction rows[];
TABLES(DECLARE)

#define ENTRY(topic, rows) {topic, rows},
const ScorpFunctionTable scorp_function_tables[] = {TABLES(ENTRY){0}};
