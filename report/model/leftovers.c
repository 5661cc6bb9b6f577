/* The objects that the program never released, grouped by the loop that made them. */
#include <sys/param.h>

#include "report/model/objects.h"

static struct leftovers *group_of(struct objects *objects, const struct object *object,
                                  bool by_reset)
{
    const uint64_t key[] = {(uintptr_t)object->site->loop, object->class, object->memory, by_reset};
    return table_at(&objects->leftovers, key, sizeof key, sizeof(struct leftovers));
}

void objects_excuse(struct objects *objects, struct object *object)
{
    if (!object->is_excused && object->released_by &&
        object->released_by->operation == TRACE_OP_DEVICE_RESET) {
        struct leftovers *group = group_of(objects, object, true);
        group->count--;
        group->bytes -= object->bytes;
    }
    object->is_excused = true;
}

void objects_leave_behind(struct objects *objects, const struct object *object, uint64_t reset)
{
    if (object->is_excused)
        return;
    struct leftovers *group = group_of(objects, object, reset != 0);
    if (!group->count || object->made < group->first_made) {
        group->site = object->site;
        group->first_made = object->made;
    }
    if (!group->at_once || group->reset != reset) {
        group->reset = reset;
        group->at_once = 0;
        group->least_launches = group->most_launches = object->launches;
    }
    group->at_once++;
    group->least_launches = MIN(group->least_launches, object->launches);
    group->most_launches = MAX(group->most_launches, object->launches);
    group->class = object->class;
    group->memory = object->memory;
    group->count++;
    group->bytes += object->bytes;
}

static int by_creation(const void *a, const void *b)
{
    return COMPARE((*(struct leftovers *const *)a)->first_made,
                   (*(struct leftovers *const *)b)->first_made);
}

void objects_finish(struct objects *objects)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&objects->by_handle, entry));)
        if (!((struct object *)entry->pointer)->released_by)
            objects_leave_behind(objects, entry->pointer, 0);
    size_t kept = 0;
    for (size_t i = 0; i < objects->leftovers.values.count; i++) {
        struct leftovers *group = objects->leftovers.values.items[i];
        if (group->count)
            objects->leftovers.values.items[kept++] = group;
    }
    objects->leftovers.values.count = kept;
    LIST_SORT(objects->leftovers.values, by_creation);
}
