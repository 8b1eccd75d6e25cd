#include "sandbox/questions.h"

bool questions_ask(Call *call, WeirQuestion question)
{
    return call == NULL && question.id != 0;
}
