#include "graph/formats.h"

#include "graph/fields.h"

static const char *const OTHER_FORMATS[][2] = {
    {"GraphML, GEXF or other XML", "<@([?]xml|graphml|gexf|!DOCTYPE)*"},
    {"DOT", "?(strict )?(di)graph@(?( *){*| \"*)"},
    {"DOT", "?(strict )digraph?( +([! ]))"},
    {"GML", "@(graph*( )?([[]*)|Creator \"*)"},
    {"Pajek", "\\*@(vertices|network|arcs|edges)?( *)"},
    {"DIMACS", "p +([a-z])+( )+([0-9])+( )+([0-9])*"},
    {"GDF", "nodedef>*"},
    {"UCINET DL", "dl?(,) n*( )=*"},
    {"LEDA", "LEDA.GRAPH"},
    {"Tulip", "\\(tlp *"},
    {"N-Triples or Turtle", "@(<*> <*> *.|[@]prefix *)"},
    {"Python tuple", "[(]*,*[)]?(,)"},
    {"adjacency list", "@(+([0-9])|?): *"},
    {"JSON", "@({?(\"*| *)|[[]?([[{\"]*)|[[]*,*[]]?(,))"},
};

const char *graph_other_format(const char *path, const mr_bytes *lines, size_t count)
{
    for (size_t line = 0; line < count; line++) {
        mr_bytes text = graph_field(lines[line], '\n', 0);
        for (size_t i = 0; i < sizeof OTHER_FORMATS / sizeof *OTHER_FORMATS; i++) {
            if (graph_matches(OTHER_FORMATS[i][1], text)) {
                return OTHER_FORMATS[i][0];
            }
        }
        /* Only a comment of DOT or DIMACS may come before the line that tells. */
        if (!graph_matches("@(c?( *)|//*|/\\**|\\**)", text)) {
            break;
        }
    }
    /* These look like edge lists. */
    static const char *const ENDINGS[][2] = {
        {"METIS", "*.metis?(.*)"},       {"adjacency list", "*.adj?(list)?(.*)"},
        {"Cytoscape SIF", "*.sif?(.*)"}, {"Trivial Graph Format", "*.tgf?(.*)"},
        {"graph6", "*.[gs]6?(.*)"},      {"bannerless Matrix Market", "*.mtx?(.*)"}};
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; count > 0 && i < sizeof ENDINGS / sizeof *ENDINGS; i++) {
        if (graph_matches(ENDINGS[i][1], mr_string(slash != NULL ? slash + 1 : path))) {
            return ENDINGS[i][0];
        }
    }
    return NULL;
}
